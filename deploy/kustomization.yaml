# Install with `kubectl apply -k deploy`. Uninstall with `kubectl delete -k deploy/guard`, which leaves base/ and the audit trail.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [base, guard]
images:
  - name: release-guard
    # Set this to where you pushed the image.
    newName: release-guard
