# One server that keeps its games in SQLite, on a volume. Make its tokens first:
#   kubectl create secret generic chess-tokens --from-file=tokens
# For PostgreSQL, set CHESS_STORE from a secret in place of --store, drop the volume, and add replicas.
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: chess }
spec:
  serviceName: chess
  replicas: 1
  selector: { matchLabels: { app: chess } }
  template:
    metadata: { labels: { app: chess } }
    spec:
      terminationGracePeriodSeconds: 20
      securityContext: { runAsNonRoot: true, fsGroup: 65532 }
      containers:
        - name: chess
          image: chess-rules:0.4.0
          args:
            - --store=/data/chess-games.db
            - --tokens-file=/secrets/tokens
            - --listen=0.0.0.0:50051
            - --health-listen=0.0.0.0:50052
            - --metrics-listen=0.0.0.0:9090
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: metrics, containerPort: 9090 }
          volumeMounts:
            - { name: games, mountPath: /data }
            - { name: tokens, mountPath: /secrets, readOnly: true }
          # Liveness is not asked until this has passed. The server answers it while it migrates its store, too.
          startupProbe: { grpc: { port: 50052 }, periodSeconds: 2, failureThreshold: 150 }
          livenessProbe: { grpc: { port: 50052 } }
          readinessProbe: { grpc: { port: 50052 } }
          # Lets the endpoint be withdrawn before the listener closes.
          lifecycle: { preStop: { sleep: { seconds: 5 } } }
      volumes:
        - { name: tokens, secret: { secretName: chess-tokens } }
  volumeClaimTemplates:
    - metadata: { name: games }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 10Gi } } }
---
apiVersion: v1
kind: Service
metadata: { name: chess }
spec:
  clusterIP: None
  selector: { app: chess }
  ports:
    - { name: grpc, port: 50051 }
