apiVersion: v2
name: renderplan
description: An operator that renders GitOps sources into plain manifests and publishes them for review
type: application
# `make dist` sets both versions in the package.
version: 0.0.0
appVersion: dev
