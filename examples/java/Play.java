import com.google.protobuf.Any;
import com.google.protobuf.Duration;
import com.google.protobuf.InvalidProtocolBufferException;
import io.chessrules.v1.Game;
import io.chessrules.v1.GameServiceGrpc;
import io.chessrules.v1.GameServiceGrpc.GameServiceBlockingStub;
import io.chessrules.v1.Move;
import io.chessrules.v1.MoveRequest;
import io.chessrules.v1.MoveResponse;
import io.chessrules.v1.Rejection;
import io.chessrules.v1.RulesServiceGrpc;
import io.chessrules.v1.StartRequest;
import io.chessrules.v1.TimeControl;
import io.chessrules.v1.TimeStage;
import io.chessrules.v1.ValidateMoveRequest;
import io.chessrules.v1.ValidateMoveResponse;
import io.chessrules.v1.WatchRequest;
import io.chessrules.v1.WatchResponse;
import io.grpc.ManagedChannel;
import io.grpc.ManagedChannelBuilder;
import io.grpc.Metadata;
import io.grpc.Status.Code;
import io.grpc.StatusRuntimeException;
import io.grpc.protobuf.StatusProto;
import io.grpc.stub.AbstractStub;
import java.util.Iterator;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;

/**
 * Validates a move, plays a game with safe retries, reads a refusal, resumes a watch and lets a
 * flag fall.
 */
public final class Play {
  private static final int DEADLINE_SECONDS = 10;
  private static final int ATTEMPTS = 6;
  private static final Set<Code> TRANSIENT =
      Set.of(Code.UNAVAILABLE, Code.DEADLINE_EXCEEDED, Code.RESOURCE_EXHAUSTED);
  private static final Metadata.Key<String> REASON =
      Metadata.Key.of("chess-reason", Metadata.ASCII_STRING_MARSHALLER);

  private final GameServiceBlockingStub games;

  private Play(ManagedChannel channel) {
    games = GameServiceGrpc.newBlockingStub(channel);
  }

  /** Waits before another attempt, or throws the error if there should be none. */
  private static void backOff(StatusRuntimeException error, int failures)
      throws InterruptedException {
    if (!TRANSIENT.contains(error.getStatus().getCode()) || failures >= ATTEMPTS) {
      throw error;
    }
    Thread.sleep((long) ((1 + Math.random()) * (50 << failures)));
  }

  /** A failed call may still have been applied, so its request must be safe to repeat. */
  private static <S extends AbstractStub<S>, T> T retry(S stub, Function<S, T> call)
      throws InterruptedException {
    for (int failures = 1; ; failures++) {
      try {
        return call.apply(stub.withDeadlineAfter(DEADLINE_SECONDS, TimeUnit.SECONDS));
      } catch (StatusRuntimeException error) {
        backOff(error, failures);
      }
    }
  }

  /** With an id of our own, a repeated Start finds the same game. */
  private Game start(StartRequest.Builder builder) throws InterruptedException {
    StartRequest request = builder.setGameId(UUID.randomUUID().toString()).build();
    return retry(games, stub -> stub.start(request)).getGame();
  }

  private Game play(Game game, String text)
      throws InterruptedException, InvalidProtocolBufferException {
    // With expected_revision, a repeat is answered as a replay instead of being played again.
    MoveRequest request =
        MoveRequest.newBuilder()
            .setGameId(game.getGameId())
            .setMove(Move.newBuilder().setText(text))
            .setExpectedRevision(game.getRevision())
            .build();
    try {
      MoveResponse response = retry(games, stub -> stub.move(request));
      System.out.printf(
          "played %s: revision %d%n",
          response.getPlayed().getSan(), response.getGame().getRevision());
      return response.getGame();
    } catch (StatusRuntimeException error) {
      Any detail =
          StatusProto.fromThrowable(error).getDetailsList().stream()
              .filter(any -> any.is(Rejection.class))
              .findFirst()
              .orElseThrow(() -> error);
      Rejection rejection = detail.unpack(Rejection.class);
      System.out.printf(
          "refused %s: %s at %s: %s%n",
          text,
          error.getTrailers().get(REASON),
          String.join(" ", rejection.getSquaresList()),
          rejection.getMessage());
      return game;
    }
  }

  /** Follows a game to its end. There is no deadline, since a player may think for long. */
  private void watch(String gameId, int seen) throws InterruptedException {
    WatchRequest.Builder request =
        WatchRequest.newBuilder().setGameId(gameId).setAfterRevision(seen);
    for (int failures = 1; ; failures++) {
      try {
        for (Iterator<WatchResponse> all = games.watch(request.build()); all.hasNext(); ) {
          Game game = all.next().getGame();
          request.setAfterRevision(game.getRevision());
          failures = 1;
          System.out.printf(
              "watched revision %d: %s%s%n",
              game.getRevision(),
              game.getLastMove().getSan(),
              game.hasOutcome() ? ", " + game.getOutcome().getEnding() : "");
        }
        return;
      } catch (StatusRuntimeException error) {
        backOff(error, failures);
      }
    }
  }

  private static Duration seconds(int count) {
    return Duration.newBuilder().setSeconds(count).build();
  }

  private void run() throws InterruptedException, InvalidProtocolBufferException {
    ValidateMoveRequest question =
        ValidateMoveRequest.newBuilder()
            .setMove(Move.newBuilder().setSource("g1").setTarget("f3"))
            .build();
    ValidateMoveResponse verdict =
        retry(
            RulesServiceGrpc.newBlockingStub(games.getChannel()),
            stub -> stub.validateMove(question));
    System.out.println(
        verdict.getLegal()
            ? "legal: " + verdict.getPlayed().getSan()
            : "illegal: " + verdict.getRejection().getMessage());

    Game game = start(StartRequest.newBuilder());
    for (String text : new String[] {"f1c4", "f3", "e5", "g4", "Qh4"}) {
      game = play(game, text);
    }

    // A spectator who had seen revision 2 gets the rest.
    watch(game.getGameId(), 2);

    // White has 5+3, and Black one second. The server ends the game by itself.
    TimeControl.Builder control =
        TimeControl.newBuilder()
            .addStages(TimeStage.newBuilder().setTime(seconds(300)).setIncrement(seconds(3)))
            .addBlackStages(TimeStage.newBuilder().setTime(seconds(1)));
    game = start(StartRequest.newBuilder().addHistory("e4").setTimeControl(control));
    System.out.printf("timed game: White has %d s%n", game.getClock().getWhite().getSeconds());
    watch(game.getGameId(), 1);
  }

  /** Takes the server's address from its first argument, or from CHESS_SERVER. */
  public static void main(String[] arguments) throws Exception {
    String address =
        arguments.length > 0
            ? arguments[0]
            : System.getenv().getOrDefault("CHESS_SERVER", "127.0.0.1:50051");
    ManagedChannel channel =
        ManagedChannelBuilder.forTarget(address.replace("http://", "")).usePlaintext().build();
    try {
      new Play(channel).run();
    } finally {
      channel.shutdownNow();
    }
  }
}
