# Three daemons on a PostgreSQL that you run. docs/cluster.md says how to make the secrets.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - daemons.yaml
  - service.yaml
labels:
  - pairs:
      app.kubernetes.io/name: earwitness
    includeSelectors: true
images:
  # Add a `newName` for where you pushed the image.
  - name: earwitness
    newTag: 0.2.0
