#!/usr/bin/env bash
set -euo pipefail

if (($# == 0)) || [[ $1 == -* ]]; then
  cat >&2 <<'TEXT'
Usage: make-secrets.sh FOLDER [HOST]...

Makes FOLDER, and in it a key and a self-signed certificate for a year (tls.key, tls.crt), a token
for clients (tokens), one for the operator (admin-tokens), and grafana-password. The certificate is
for loopback and for each HOST, a name or an address. Clients trust it with --ca FOLDER/tls.crt.
TEXT
  exit 2
fi

folder=$1
shift
names=DNS:localhost,IP:127.0.0.1,IP:::1
for host; do
  if [[ $host =~ ^[0-9.]+$ || $host == *:* ]]; then names+=,IP:$host; else names+=,DNS:$host; fi
done

# Fails if it exists, so that no secret is overwritten.
mkdir -m 700 -- "$folder"
cd -- "$folder"
openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -noenc -days 365 \
  -subj /CN=pointserve -addext "subjectAltName=$names" -keyout tls.key -out tls.crt
for file in tokens admin-tokens grafana-password; do openssl rand -hex 32 >"$file"; done
# The folder keeps others out. A container mounts single files, and reads them as a user of its own.
chmod 644 ./*
