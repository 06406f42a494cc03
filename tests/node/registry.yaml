version: 0.1
storage: {filesystem: {rootdirectory: /var/lib/registry}}
