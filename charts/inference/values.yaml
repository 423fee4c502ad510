# Empty: the site's, which fits its GPUs.
image: ""
replicas: 1

model:
  # A prefix in the bucket, with a folder for each model. All of them are served.
  repository: models
  # Empty: the team's bucket.
  bucket: ""
  # Or one model, as text by path, such as config.pbtxt and 1/model.py. With any file here, S3 is not used and
  # the release needs nothing else from its namespace.
  files: {}
  # That model's name in requests.
  name: model
  # Or a model of the metadata service, as NAME or TEAM/NAME. Its production version is served under that NAME,
  # and is replaced when another is promoted or it is demoted.
  production: ""

# For model.production: an image with rwmeta. Empty: the site's.
rwmetaImage: ""

# For a model whose config.pbtxt leaves it to Triton: the largest batch. Triton then batches dynamically.
maxBatchSize: 32

# For each replica.
gpus: 0
cpu: "1"
memory: 4Gi
sharedMemory: 1Gi

# The Python backend's first claim on the shared memory, for each instance of the model. It grows by itself.
pythonSharedMemoryBytes: 4194304

priority: ""
# 0: those of the namespace's owner, or in a namespace that has none, 65534.
runAsUser: 0
runAsGroup: 0
nodeSelector: {}
tolerations: []
env: {}
# More arguments for tritonserver.
args: []
