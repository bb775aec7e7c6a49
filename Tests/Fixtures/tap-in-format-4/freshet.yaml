jobs:
  j: {tap: ./tap, config: {host: db, api_key: "${API_KEY}"}}
