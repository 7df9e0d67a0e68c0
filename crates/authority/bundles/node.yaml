programs: [node, npm, npx]
settings: npm
grants:
  - read: [file:./node_modules/**, file:./package.json, file:./package-lock.json]
  - write: [file:./node_modules/**, file:./package-lock.json]
  - delete: file:./node_modules/**
environment:
  npm_config_cache: "{cache}"
  # An audit is a POST, which the bundle does not grant.
  npm_config_audit: "false"
  npm_config_fund: "false"
  npm_config_update_notifier: "false"
