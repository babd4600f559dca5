#!/usr/bin/env bash
# Deploys, changes and deletes examples/hello, and kills its worker on the way. Run it with `make demo`.
set -euo pipefail
hello=$(dirname "$0")/hello

say() { printf '\n== %s\n' "$*"; }
show() { printf '$ %s\n' "$*" && "$@"; }
field() { kubectl get stack hello -o "jsonpath={$1}"; }
things() { curl -fsS --noproxy '*' "$LOCALCLOUD_ENDPOINT/things" | sed -n 's/^    "name": "\(.*\)".*/\1/p' | xargs; }
cloud() { local names && names=$(things) && echo "  In the cloud: ${names:-nothing}"; }

# Prints each new condition until the Stack has deployed the given revision of its Program.
follow() {
  local last='' now deadline=$((SECONDS + 180))
  until [[ $(field .status.lastUpdate.lastSuccessfulCommit) == "$1" && $last == True* ]]; do
    ((SECONDS < deadline)) || { echo "The Stack did not become ready." >&2 && exit 1; }
    now=$(field '.status.conditions[?(@.type=="Ready")]['"'status','message'"']')
    [[ $now == "$last" ]] || echo "  Ready=$now"
    last=$now
    sleep 0.2
  done
  echo "  Outputs: $(field .status.outputs)"
}

say "Apply a Program and a Stack"
show kubectl apply -f "$hello"
follow 1
cloud

say "Change the Program"
show kubectl patch program hello --type merge -p '{"program":{"resources":{"page":{"properties":{"value":{"text":"${greeting} again"}}}}}}'
follow 2

say "Kill the worker in the middle of an update"
show kubectl patch program hello --type merge -p '{"program":{"resources":{"queue":{"type":"localcloud:index:Thing","properties":{"name":"queue","delaySeconds":6}}}}}'
until [[ $(cloud) == *queue* ]]; do sleep 0.2; done
show kill -KILL "$(cat "$(dirname "$KUBECONFIG")/../worker.pid")"
echo "  Temporal notices within 20 s, and a new worker resumes the run."
follow 3
cloud
show holdfast history hello

say "Ask the workflow"
show temporal workflow query --workflow-id stack/default/hello --type status

say "Delete the Program, then the Stack"
show kubectl delete -f "$hello/program.yaml"
show kubectl delete -f "$hello/stack.yaml" --timeout=3m
left=$(cloud)
echo "$left"
[[ $left == *nothing ]] || { echo "Resources are left in the cloud." >&2 && exit 1; }
say "The resources are gone"
