import Config
import Model
import OS
import Running

/// Where the listener looks up a job's secret, and leaves word that it was called. However fast calls
/// come, the agent's queue gets one piece of work at a time.
package final class WebhookInbox: Sendable {
  private struct Contents {
    var secrets: [String: Template] = [:]

    /// By job: which other shard has it.
    var redirections: [String: String] = [:]
    var environment: RunEnvironment?
    var called: Set<String> = []

    /// By job: until when no further refusal is logged, on the steady clock.
    var quietUntil: [String: TimeSpan] = [:]
    var isClosed: Bool = false
  }

  private let contents: Locked<Contents> = Locked(Contents())
  private let wake: @Sendable () -> Void
  private let complain: @Sendable (String) -> Void

  private static let quietSpell: TimeSpan = .minutes(10)

  /// Both are called on the listener's thread.
  init(wake: @escaping @Sendable () -> Void, complain: @escaping @Sendable (String) -> Void) {
    (self.wake, self.complain) = (wake, complain)
  }

  package func hasWebhook(_ job: String) -> Bool { contents.withLock { $0.secrets[job] != nil } }

  /// It is filled in for each request, so that a new one holds at once. Nil if it has no value.
  package func secret(of job: String) -> String? { try? filledSecret(of: job) }

  /// Says which shard has the job, unless it is this one.
  package func redirection(of job: String) -> String? { contents.withLock { $0.redirections[job] } }

  /// Else a sender with the wrong secret or shard would go unnoticed, since the timer keeps the job fresh.
  package func noteRefusal(of job: String) {
    let now: TimeSpan = SystemClock.steady()
    let isNews: Bool = contents.withLock { contents in
      guard contents.secrets[job] != nil, now >= contents.quietUntil[job] ?? .zero else { return false }
      contents.quietUntil[job] = now + WebhookInbox.quietSpell
      return true
    }
    guard isNews else { return }
    var cause: String = redirection(of: job) ?? "it didn't show the job's `webhook` secret"
    do {
      _ = try filledSecret(of: job)
    } catch {
      cause = error.message
    }
    complain("\(job): a call was refused; \(cause)")
  }

  /// Returns false if the agent is stopping.
  package func call(_ job: String) -> Bool {
    let (isOpen, isFirst): (Bool, Bool) = contents.withLock { contents in
      guard !contents.isClosed else { return (false, false) }
      defer { contents.called.insert(job) }
      return (true, contents.called.isEmpty)
    }
    if isFirst { wake() }
    return isOpen
  }

  func follow(_ config: Config, in environment: RunEnvironment) {
    let secrets: [String: Template] = config.allJobs.reduce(into: [:]) { $0[$1.name] = $1.webhookSecret }
    let redirections: [String: String] = config.foreignJobs.reduce(into: [:]) { found, foreign in
      guard foreign.job.webhookSecret != nil else { return }
      found[foreign.job.name] = foreign.whereabouts(from: config.shard)
    }
    contents.withLock {
      $0.secrets = secrets
      $0.redirections = redirections
      $0.environment = environment
    }
  }

  /// The jobs that were called since the last time.
  func take(closing: Bool = false) -> [String] {
    contents.withLock { contents in
      defer { contents.called = [] }
      if closing { contents.isClosed = true }
      return contents.called.sorted()
    }
  }

  private func filledSecret(of job: String) throws(Failure) -> String? {
    guard case (let template?, let environment?) = contents.withLock({ ($0.secrets[job], $0.environment) })
    else { return nil }
    return try Placeholders(in: environment).fill(secret: template, of: "webhook")
  }
}
