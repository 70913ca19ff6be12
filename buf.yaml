version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENTS
breaking:
  use:
    - FILE
  except:
    # Marking a call NO_SIDE_EFFECTS only lets clients use GET as well.
    - RPC_SAME_IDEMPOTENCY_LEVEL
