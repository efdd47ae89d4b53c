apiVersion: v2
name: release-guard
description: Stops Helm releases from deleting each other's objects, and restores metadata that writes strip.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: '>=1.29.0-0'
