#!/usr/bin/env bash
# Measures `tomc serve` with wrk: first alone, then while 64 more requests hang at the target, and last with long stories.
set -euo pipefail
tomc=${TOMC:-tomc}
url=http://127.0.0.1:8700/v1/chat/completions
scratch=$(mktemp -d)
trap 'kill $(jobs -p); rm -r "$scratch"' EXIT

request() {
  cat >"$scratch/$1.lua" <<END
wrk.method = "POST"
wrk.headers["Content-Type"] = "application/json"
wrk.body = [[{"model": "small", "messages": [{"role": "user", "content": "$2"}]}]]
END
}
story='Sally and Anne entered the den. The ball is in the basket. Sally exited the den. Anne moved the ball to the box.'
question='\nWhere will Sally look for the ball?\nA) box\nB) basket'
request resolved "$story$question"
request long "$(for _ in {1..230}; do printf '%s ' "$story"; done)$question"
request prose "$(for _ in {1..350}; do printf 'Sally puts the ball in the basket and leaves. Anne moves it to the box. '; done)$question"
request unresolved 'Why is the sky blue?'

# A target that takes connections and never replies.
python3 -c 'import socket, time; target = socket.create_server(("127.0.0.1", 8701), backlog=512); time.sleep(600)' &
"$tomc" serve --listen 127.0.0.1:8700 --model small --base-url http://127.0.0.1:8701/v1 --cache "$scratch/cache" \
  --threads 2 &
server=$!
sleep 1

wrk -t1 -c64 -d10s -s "$scratch/resolved.lua" $url
wrk -t1 -c64 -d12s --timeout 60s -s "$scratch/unresolved.lua" $url >/dev/null &
hanging=$!
sleep 1
wrk -t1 -c64 -d10s -s "$scratch/resolved.lua" $url
wait $hanging

for name in long prose; do wrk -t1 -c64 -d10s --timeout 60s -s "$scratch/$name.lua" $url; done
grep VmHWM "/proc/$server/status"
