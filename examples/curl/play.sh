#!/usr/bin/env bash
# Validates a move, plays a game with safe retries, reads a refusal, resumes a watch and lets a flag fall.
set -euo pipefail
server=${1:-${CHESS_SERVER:-127.0.0.1:50051}}

# call METHOD JSON. A failed call may still have been applied, so its request must be safe to repeat.
# curl prints the body of every attempt, and jq keeps the last.
call() {
  curl --silent --show-error --max-time 10 --retry 5 --retry-connrefused --json "$2" "$server/chessrules.v1.$1" |
    jq --slurp last
}

# watch GAME SEEN. The stream ends with the game.
watch() {
  curl --silent --show-error --fail --no-buffer "$server/events?game_id=$1&after_revision=$2" |
    sed --unbuffered --quiet 's/^data: //p' |
    jq --raw-output --unbuffered '.game // error(.message)
      | "watched revision \(.revision): \([.lastMove.san, .outcome.ending // empty] | join(", "))"'
}

call RulesService/ValidateMove '{"move": {"source": "g1", "target": "f3"}}' |
  jq --raw-output 'if .legal then "legal: \(.played.san)" else "illegal: \(.rejection.message)" end'

# With an id of our own, a repeated Start finds the same game.
id=curl-$(date +%s)-$RANDOM$RANDOM
revision=$(call GameService/Start "{\"gameId\": \"$id\"}" | jq --exit-status .game.revision)
for text in f1c4 f3 e5 g4 Qh4; do
  # With expectedRevision, a repeat is answered as a replay instead of being played again.
  reply=$(call GameService/Move "{\"gameId\": \"$id\", \"move\": {\"text\": \"$text\"}, \"expectedRevision\": $revision}")
  jq --raw-output --arg text "$text" 'if .played then "played \(.played.san): revision \(.game.revision)"
    else "refused \($text): \(.details[0].debug.reason) at \(.details[1].debug.squares // [] | join(" ")): \(.message)"
    end' <<<"$reply"
  revision=$(jq ".game.revision // $revision" <<<"$reply")
done

# A spectator who had seen revision 2 gets the rest.
watch "$id" 2

# White has 5+3, and Black one second. The server ends the game by itself.
control='{"stages": [{"time": "300s", "increment": "3s"}], "blackStages": [{"time": "1s"}]}'
call GameService/Start "{\"gameId\": \"$id-timed\", \"history\": [\"e4\"], \"timeControl\": $control}" |
  jq --raw-output '"timed game: White has \(.game.clock.white | rtrimstr("s")) s"'
watch "$id-timed" 1
