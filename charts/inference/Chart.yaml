apiVersion: v2
name: inference
description: NVIDIA Triton, serving models from S3, one from the values, or the production version of one
version: 0.1.0
kubeVersion: ">=1.31.0-0"
