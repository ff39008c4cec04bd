#!/bin/sh
# From a survey of ice-sheet slopes to maps of the mean, the sd, and how often a slope exceeds 3 degrees.
# Needs a running server, curl and awk, and writes its files to the current folder.
#   glacier.sh [URL] [ROWS]
set -eu
url=${1:-http://127.0.0.1:8080}
here=$(dirname "$0")

# post PATH MEDIA-TYPE OUTPUT, with the body on standard input
post() {
    curl -sS --fail-with-body "$url$1" -H "Content-Type: $2" -H 'Prefer: wait=600' \
        ${KRIGED_API_KEY:+-H "Authorization: Bearer $KRIGED_API_KEY"} --data-binary @- -o "$3" || { cat "$3" >&2; exit 1; }
    echo "wrote $3"
}

awk -v rows="${2:-4000}" -f "$here/survey.awk" > survey.csv
post '/v1/datasets?name=survey&crs=EPSG:3413' text/csv dataset.json < survey.csv
dataset=$(awk -F'"' '{ print $4 }' dataset.json)

# Every parameter here is fixed. Leave one out, and it is fitted.
post /v1/models application/json model.json <<EOF
{
  "name": "slope", "dataset": "$dataset", "inputs": ["x", "y"], "target": "slope",
  "kernel": {"type": "sum", "terms": [
    {"type": "squared_exponential", "variance": 3, "length_scale": 80000},
    {"type": "matern", "nu": 0.5, "variance": 2, "length_scale": 80000}]},
  "noise": {"variance": 0.5, "sd_column": "slope_sd"}
}
EOF

at="{\"grid\": {\"bounds\": [-225000, -2705000, 255000, -2305000], \"cell\": 5000, \"mask\": $(cat "$here/basin.geojson")}}"

post /v1/models/slope/predict application/json map.json <<EOF
{"at": $at, "outputs": ["mean", "sd"]}
EOF

post /v1/models/slope/simulate application/json simulations.json <<EOF
{"at": $at, "count": 100, "seed": 1, "include_noise": true, "thresholds": [3]}
EOF
