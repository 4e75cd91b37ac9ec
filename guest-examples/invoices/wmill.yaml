defaultTs: bun
nonDottedPaths: true
workspaces:
  dev: { gitBranch: develop }
  prod: { gitBranch: production }
  commonSpecificItems:
    variables: [f/billing/mail_url.variable.yaml]
