# For the Fn CLI, which builds in the folder that holds this file: see docs/reference/deployment.md.
schema_version: 20180708
name: mountlink
version: 0.1.0
runtime: docker
memory: 128
timeout: 300
