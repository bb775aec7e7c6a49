import Model
import OS
import Status

/// Serves what `status` and `report` show, and the agent's health, and takes webhooks. No request waits for the
/// agent's own queue.
package final class Listener: Sendable {
  private enum View: String, CaseIterable {
    case report = "/"
    case status = "/status.json"
    case metrics = "/metrics"
  }

  private let socket: Int32
  private let gate: Gate

  /// By their paths. Each is made apart, so that a slow report can't make a scrape time out.
  private let snapshots: [String: Snapshot]
  private let parts: Locked<(server: HTTPServer, pulse: Pulse)?> = Locked(nil)

  private static let healthPath: String = "/healthz"

  /// Takes the port, and answers nothing until `start`.
  package init(
    at address: ListenAddress, token: String?, overview: @escaping @Sendable () throws -> Overview
  ) throws(Refusal) {
    do {
      socket = try address.listen()
    } catch {
      throw Refusal(error.description, hint: "check `listen`, and that no other program has that port")
    }
    gate = Gate(isOnLoopback: address.isLoopback, token: token)
    snapshots = View.allCases.reduce(into: [:]) { snapshots, view in
      snapshots[view.rawValue] = Snapshot {
        do {
          return try Listener.page(view, of: overview())
        } catch {
          return Page(500, "the run log can't be read: \((error as? Refusal)?.message ?? "\(error)")\n")
        }
      }
    }
  }

  package func start(
    probing probe: @escaping @Sendable (_ answer: @escaping @Sendable (Bool) -> Void) -> Void,
    webhooks: Webhooks
  ) throws {
    let pulse = Pulse(probing: probe)
    let server = try HTTPServer(taking: socket) { [gate, snapshots] request, reply in
      let verdict: Gate.Verdict = gate.verdict(
        host: request.header("Host"), authorization: request.header("Authorization"),
        needsToken: request.path != Listener.healthPath)
      // A job's secret stands in for the gate, so a proxy may pass on its own `Host`.
      if request.path.hasPrefix(WebhookCall.pathPrefix) {
        guard request.header("Content-Length").flatMap({ Double($0) }) ?? 0 > Double(WebhookCall.bodyLimit)
        else {
          return WebhookCall(request, among: webhooks, maySeePages: verdict == .admitted)
        }
        reply(WebhookCall.tooLarge())
      } else if let refusal: Page = Listener.refusal(of: request, after: verdict) {
        reply(refusal)
      } else if let snapshot: Snapshot = snapshots[request.path] {
        snapshot.page(for: reply)
      } else {
        reply(pulse.trouble.map { Page(503, $0 + "\n") } ?? Page(200, "ok\n"))
      }
      return nil
    }
    parts.withLock { $0 = (server, pulse) }
  }

  package func noteStopping() { parts.withLock { $0?.pulse.noteStopping() } }

  package func stop() {
    parts.withLock {
      $0?.server.stop()
      $0 = nil
    }
  }

  private static func refusal(of request: HTTPServer.Request, after verdict: Gate.Verdict) -> Page? {
    switch verdict {
    case .foreignHost:
      return Page(403, "on loopback, the Host header must be localhost or a loopback address\n")
    case .unauthorized:
      return Page(
        401, "send the `listen_token` as a bearer token, or as the password of any user\n",
        adding: ["WWW-Authenticate": #"Basic realm="freshet", charset="UTF-8""#])
    case .admitted: break
    }
    let paths: [String] = View.allCases.map(\.rawValue) + [healthPath]
    guard paths.contains(request.path) else { return Page(404, "the pages are \(paths.listed())\n") }
    return ["GET", "HEAD"].contains(request.method)
      ? nil : Page(405, "use GET\n", adding: ["Allow": "GET, HEAD"])
  }

  private static func page(_ view: View, of overview: Overview) throws -> Page {
    switch view {
    case .report: Page(200, try ReportPage(overview: overview, isLive: true).html(), type: "text/html")
    case .status: Page(200, overview.json.prettyText + "\n", type: "application/json")
    case .metrics:
      Page(
        200,
        try Metrics.text(for: overview, isHealthy: HealthCheck(overview, isStrict: false).problems.isEmpty),
        type: "text/plain; version=0.0.4")
    }
  }
}
