/// What a run's requests go through.
package struct Network: Sendable {
  let traffic: Traffic
  let tokens: TokenCache
  let clients: Clients
  let authorizers: [any Authorizer.Type]

  /// `traffic` and `tokens` are those of all jobs, and `clients` those of one session.
  package init(traffic: Traffic, tokens: TokenCache, clients: Clients, authorizers: [any Authorizer.Type]) {
    self.traffic = traffic
    self.tokens = tokens
    self.clients = clients
    self.authorizers = authorizers
  }
}
