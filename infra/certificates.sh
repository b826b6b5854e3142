#!/bin/sh
# Make the one certificate that a Dask cluster's scheduler, workers and clients share, and trust. It lasts a year;
# run this again to replace one that has under a month left.
set -eu
folder=${1:?usage: certificates.sh FOLDER}
umask 077
mkdir -p "$folder"
openssl x509 -checkend 2592000 -noout -in "$folder/tls.crt" >/dev/null 2>&1 ||
  openssl req -x509 -newkey rsa:3072 -nodes -days 365 -subj /CN=linkcount-dask \
    -keyout "$folder/tls.key" -out "$folder/tls.crt"
