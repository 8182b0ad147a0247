#!/bin/sh
# Packages the chart for `make dist`, with IMAGE as its default image, and prints the name of the package.
# Usage: package.sh HELM VERSION IMAGE DIRECTORY
set -eu
helm=${1:?packaging the chart needs helm} version=$2 repository=$3 destination=$4

digest='' tag=''
case $repository in *@*) digest=${repository#*@} repository=${repository%@*} ;; esac
case ${repository##*/} in *:*) tag=${repository##*:} repository=${repository%:*} ;; esac
[ -n "$tag$digest" ] || tag=latest

# A chart's version must be a semantic version, which a bare commit is not.
case ${version#v} in
[0-9]*.[0-9]*.[0-9]*) chart_version=${version#v} ;;
*) chart_version=0.0.0+$(printf %s "$version" | tr -c 'A-Za-z0-9' -) ;;
esac

source=$(dirname "$0")/renderplan
copy=$(mktemp -d)
trap 'rm -r "$copy"' EXIT
cp -R "$source" "$copy"
sed -e "s|^  repository: \"\"|  repository: \"$repository\"|" -e "s|^  tag: \"\"|  tag: \"$tag\"|" -e "s|^  digest: \"\"|  digest: \"$digest\"|" \
  "$source/values.yaml" > "$copy/renderplan/values.yaml"
"$helm" package "$copy/renderplan" --version "$chart_version" --app-version "$version" --destination "$destination" >&2
echo "renderplan-$chart_version.tgz"
