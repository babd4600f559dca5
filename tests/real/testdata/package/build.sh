set -eu
id="build-$(od -An -N8 -tx1 /dev/urandom | tr -d ' ')"
mkdir -p builds/content
printf %s "$id" >builds/content/BUILD
printf '{"folder": "builds/content", "id": "%s"}' "$id"
