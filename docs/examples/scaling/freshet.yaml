# One config for every shard. The Nomad job and the Kubernetes manifest beside it set its variables.

state: ${STATE_FOLDER}
listen: 0.0.0.0:9464
listen_token: ${LISTEN_TOKEN}
stop_grace: 20s # The orchestrator must wait for longer than this.

defaults:
  database: ${DATABASE_URL} # postgresql://freshet:PASSWORD@db.example.com/warehouse
  auth: {bearer: "${API_TOKEN}"}
  key: id
  every: 1m..15m

jobs:
  customers: {from: "https://api.example.com/customers", table: customers}
  invoices: {from: "https://api.example.com/invoices", table: invoices}
  suppliers: {from: "https://api.example.com/suppliers", table: suppliers}
  refunds: {from: "https://api.example.com/refunds", table: refunds}
  orders: {from: "https://api.example.com/orders", table: orders}

  # `after` keeps it in the shard of `orders`.
  shipments: {from: "https://api.example.com/shipments", table: shipments, after: orders}
