#!/usr/bin/env bash
# Makes a private certificate authority, a certificate for each service, and a token.
# Run again, it renews the certificates and keeps the authority, the keys, the names and the tokens.
set -euo pipefail
umask 077

fail() { echo "credentials.sh: $1" >&2; exit 2; }

[[ ${1:--} != -* ]] || fail "usage: credentials.sh FOLDER [a host name or IPv4 address of the orchestrator]..."
folder=$1
shift
octet='(25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])'
names=()
for name in "$@"; do
  if [[ $name =~ ^($octet\.){3}$octet$ ]]; then
    names+=("IP:$name")
  elif [[ $name =~ ^([a-zA-Z0-9][a-zA-Z0-9-]*\.)*[a-zA-Z][a-zA-Z0-9-]*$ ]]; then
    names+=("DNS:$name")
  else
    fail "'$name' is not a host name or an IPv4 address; give it without a port"
  fi
done

mkdir -p "$folder"
cd "$folder"
[[ -f authority.key || -z $(find . ! -type d) ]] || fail "$folder holds other files; name a new folder"

# put FILE COMMAND...: the command's output replaces the file, whole or not at all.
put() { "${@:2}" >"$1.new" && mv "$1.new" "$1"; }
keep_or_put() { [[ -f $1 ]] || put "$@"; }
new_key() { openssl ecparam -name prime256v1 -genkey -noout; }

# sign KEY NAME EXTENSIONS OPTIONS...
sign() {
  local said
  {
    said=$(openssl req -new -key "$1" -subj "/CN=$2" | openssl x509 -req -sha256 \
      -set_serial "0x$(openssl rand -hex 16)" -extfile <(printf '%b\n' "$3") "${@:4}" 2>&1 >&3) || fail "$said"
  } 3>&1
}

# issue SERVICE NAMES USES
issue() {
  mkdir -p "$1"
  keep_or_put "$1/tls.key" new_key
  put "$1/ca.crt" cat authority.crt
  put "$1/tls.crt" sign "$1/tls.key" "$1" "subjectAltName=$2\nextendedKeyUsage=$3\nauthorityKeyIdentifier=keyid" \
    -CA authority.crt -CAkey authority.key -days 825
}

keep_or_put authority.key new_key
keep_or_put .gitignore echo '*'
keep_or_put authority.crt sign authority.key "PhysDiff authority" \
  'basicConstraints=critical,CA:TRUE,pathlen:0\nkeyUsage=critical,keyCertSign\nsubjectKeyIdentifier=hash' \
  -signkey authority.key -days 3650
keep_or_put names printf '%s\n' DNS:localhost IP:127.0.0.1 DNS:orchestrator{,.physdiff{,.svc{,.cluster.local}}}
((${#names[@]} == 0)) || printf '%s\n' "${names[@]}" >>names

# Only the orchestrator's certificate is good for calling a worker.
issue orchestrator "$(sort -u names | paste -sd, -)" serverAuth,clientAuth
issue diffusion DNS:diffusion serverAuth
issue physics DNS:physics serverAuth
keep_or_put orchestrator/tokens openssl rand -hex 32

keep_or_put kustomization.yaml cat <<'END'
namespace: physdiff
generatorOptions: {disableNameSuffixHash: true}
secretGenerator:
  - {name: orchestrator, files: [orchestrator/ca.crt, orchestrator/tls.crt, orchestrator/tls.key, orchestrator/tokens]}
  - {name: diffusion, files: [diffusion/ca.crt, diffusion/tls.crt, diffusion/tls.key]}
  - {name: physics, files: [physics/ca.crt, physics/tls.crt, physics/tls.key]}
END
echo "Callers need $folder/orchestrator/ca.crt, and a line of $folder/orchestrator/tokens."
