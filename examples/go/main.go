// Validates a move, plays a game with safe retries, reads a refusal, resumes a watch and lets a flag fall.
package main

//go:generate protoc -I ../../proto --go_out=module=chessrules:. --go-grpc_out=module=chessrules:. chessrules/v1/types.proto chessrules/v1/rules_service.proto chessrules/v1/game_service.proto

import (
	"cmp"
	"context"
	cryptorand "crypto/rand"
	"errors"
	"fmt"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/types/known/durationpb"

	pb "chessrules/v1"
)

const (
	deadline = 10 * time.Second
	attempts = 6
)

var transient = []codes.Code{codes.Unavailable, codes.DeadlineExceeded, codes.ResourceExhausted}

// backOff waits before another attempt, or reports that there should be none.
func backOff(err error, failures int) bool {
	if !slices.Contains(transient, status.Code(err)) || failures >= attempts {
		return false
	}
	pause := 50 * time.Millisecond << failures
	time.Sleep(pause + rand.N(pause))
	return true
}

// retry repeats a call. A failed one may still have been applied, so its request must be safe to repeat.
func retry[Request, Response any](
	ctx context.Context,
	call func(context.Context, Request, ...grpc.CallOption) (Response, error),
	request Request,
	options ...grpc.CallOption,
) (Response, error) {
	for failures := 1; ; failures++ {
		attempt, cancel := context.WithTimeout(ctx, deadline)
		response, err := call(attempt, request, options...)
		cancel()
		if err == nil || !backOff(err, failures) {
			return response, err
		}
	}
}

func play(ctx context.Context, games pb.GameServiceClient, game *pb.Game, text string) (*pb.Game, error) {
	// With ExpectedRevision, a repeat is answered as a replay instead of being played again.
	request := &pb.MoveRequest{GameId: game.GameId, Move: &pb.Move{Text: text}, ExpectedRevision: game.Revision}
	var trailer metadata.MD
	response, err := retry(ctx, games.Move, request, grpc.Trailer(&trailer))
	if err == nil {
		fmt.Printf("played %s: revision %d\n", response.Played.San, response.Game.Revision)
		return response.Game, nil
	}
	for _, detail := range status.Convert(err).Details() {
		if rejection, ok := detail.(*pb.Rejection); ok {
			reason, squares := trailer.Get("chess-reason")[0], strings.Join(rejection.Squares, " ")
			fmt.Printf("refused %s: %s at %s: %s\n", text, reason, squares, rejection.Message)
			return game, nil
		}
	}
	return nil, err
}

// watch follows a game to its end. There is no deadline, since a player may think for long.
func watch(ctx context.Context, games pb.GameServiceClient, gameID string, seen int32) error {
	for failures := 1; ; failures++ {
		stream, err := games.Watch(ctx, &pb.WatchRequest{GameId: gameID, AfterRevision: seen})
		for err == nil {
			var response *pb.WatchResponse
			if response, err = stream.Recv(); err == nil {
				seen, failures = response.Game.Revision, 1
				ending := ""
				if outcome := response.Game.Outcome; outcome != nil {
					ending = ", " + outcome.Ending.String()
				}
				fmt.Printf("watched revision %d: %s%s\n", seen, response.Game.LastMove.GetSan(), ending)
			}
		}
		if errors.Is(err, io.EOF) {
			return nil
		}
		if !backOff(err, failures) {
			return err
		}
	}
}

func run(ctx context.Context, address string) error {
	conn, err := grpc.NewClient(address, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer conn.Close()
	rules, games := pb.NewRulesServiceClient(conn), pb.NewGameServiceClient(conn)

	verdict, err := retry(ctx, rules.ValidateMove, &pb.ValidateMoveRequest{Move: &pb.Move{Source: "g1", Target: "f3"}})
	if err != nil {
		return err
	}
	if verdict.Legal {
		fmt.Println("legal:", verdict.Played.San)
	} else {
		fmt.Println("illegal:", verdict.Rejection.Message)
	}

	// With an id of our own, a repeated Start finds the same game.
	started, err := retry(ctx, games.Start, &pb.StartRequest{GameId: cryptorand.Text()})
	if err != nil {
		return err
	}
	game := started.Game
	for _, text := range []string{"f1c4", "f3", "e5", "g4", "Qh4"} {
		if game, err = play(ctx, games, game, text); err != nil {
			return err
		}
	}

	// A spectator who had seen revision 2 gets the rest.
	if err := watch(ctx, games, game.GameId, 2); err != nil {
		return err
	}

	// White has 5+3, and Black one second. The server ends the game by itself.
	control := &pb.TimeControl{
		Stages:      []*pb.TimeStage{{Time: durationpb.New(5 * time.Minute), Increment: durationpb.New(3 * time.Second)}},
		BlackStages: []*pb.TimeStage{{Time: durationpb.New(time.Second)}},
	}
	timed := &pb.StartRequest{GameId: cryptorand.Text(), History: []string{"e4"}, TimeControl: control}
	if started, err = retry(ctx, games.Start, timed); err != nil {
		return err
	}
	fmt.Printf("timed game: White has %d s\n", started.Game.Clock.White.Seconds)
	return watch(ctx, games, timed.GameId, 1)
}

func main() {
	address := cmp.Or(os.Getenv("CHESS_SERVER"), "127.0.0.1:50051")
	if len(os.Args) > 1 {
		address = os.Args[1]
	}
	if err := run(context.Background(), strings.TrimPrefix(address, "http://")); err != nil {
		log.Fatal(err)
	}
}
