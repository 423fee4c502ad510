# `rackwright images SITE` names ours.
image: ""
# postgresql://USER@HOST/DATABASE, with no password.
database: ""
# s3://BUCKET/PREFIX
store: ""
# A Secret with PGPASSWORD, AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
secret: ""
# A Secret with tls.crt and tls.key, for the Service's name.
tlsSecret: ""
replicas: 1
# A ConfigMap with ca.crt, which is mounted at /etc/site and trusted in place of the public authorities.
caConfigMap: ""
# A ConfigMap with tokens.json, for RWMETA_TOKENS_FILE.
tokensConfigMap: ""
# Such as AWS_ENDPOINT_URL.
env: {}
# When retention is applied and garbage collected.
collectSchedule: "23 3 * * *"
podAnnotations: {}
dnsConfig: {}
nodeSelector: {}
tolerations: []
