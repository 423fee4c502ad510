---
scale_edition: da
scale_state_url: ""
scale_remote_key: {}
scale_settings: {}
scale_folders: []
scale_holds_kubelet: true
scale_homes: []
scale_leaving: []
