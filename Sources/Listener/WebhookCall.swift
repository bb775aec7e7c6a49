import Bytes
import Model

/// The jobs that a webhook may start. None of these may wait.
package struct Webhooks: Sendable {
  let exists: @Sendable (_ job: String) -> Bool
  let secret: @Sendable (_ job: String) -> String?

  /// Says which shard has the job, unless it is this one.
  let redirection: @Sendable (_ job: String) -> String?
  let noteRefusal: @Sendable (_ job: String) -> Void

  /// Returns false if the agent is stopping.
  let start: @Sendable (_ job: String) -> Bool

  package init(
    exists: @escaping @Sendable (String) -> Bool, secret: @escaping @Sendable (String) -> String?,
    redirection: @escaping @Sendable (String) -> String?,
    noteRefusal: @escaping @Sendable (String) -> Void, start: @escaping @Sendable (String) -> Bool
  ) {
    (self.exists, self.secret, self.noteRefusal, self.start) = (exists, secret, noteRefusal, start)
    self.redirection = redirection
  }
}

/// One request to `/hooks/JOB`. Its body is only a signal: it passes through the signature's check, and is not kept.
final class WebhookCall: HTTPServer.Upload {
  static let pathPrefix: String = "/hooks/"

  /// The most that GitHub sends.
  static let bodyLimit: Int = 25 << 20

  private let job: String
  private let webhooks: Webhooks
  private var refusal: Page?
  private var hasToken: Bool = false
  private var signature: (claimed: String, check: HMAC)?
  private var form: (payload: FormPayload, check: HMAC)?
  private var size: Int = 0

  /// Only one who may see the pages anyway learns which jobs have a webhook.
  init(_ request: HTTPServer.Request, among webhooks: Webhooks, maySeePages: Bool) {
    job = String(request.path.dropFirst(WebhookCall.pathPrefix.count))
    self.webhooks = webhooks
    if request.method != "POST" {
      refusal = Page(405, "use POST\n", adding: ["Allow": "POST"])
    } else if maySeePages, !webhooks.exists(job) {
      refusal = Page(404, "no job of that name has a `webhook`\n")
    } else if let secret: String = webhooks.secret(job) {
      // A `+` that was typed into the URL arrives as a space.
      let inQuery: String? = request.argument("token")
      let tokens: [String?] = [
        request.header("Authorization").flatMap(Gate.token), request.header("X-Gitlab-Token"), inQuery,
        inQuery?.replacing(" ", with: "+"),
      ]
      hasToken = tokens.contains { $0?.isSecret(secret) == true }
      signature = request.header("X-Hub-Signature-256").map { ($0.trimmed.lowercased(), HMAC(key: secret)) }
      if signature != nil, request.header("Content-Type")?.contains("x-www-form-urlencoded") == true {
        form = (FormPayload(), HMAC(key: secret))
      }
    }
  }

  static func tooLarge() -> Page { Page(413, "the body is larger than \(bodyLimit.asByteSize)\n") }

  /// A body of unknown length is read on for a while, since no answer can be sent in its midst.
  func take(_ bytes: UnsafeRawBufferPointer) -> Bool {
    size += bytes.count
    if size <= WebhookCall.bodyLimit {
      signature?.check.add(bytes)
      if let decoded: [UInt8] = form?.payload.decode(bytes) {
        decoded.withUnsafeBytes { form?.check.add($0) }
      }
    }
    return size <= 2 * WebhookCall.bodyLimit
  }

  func finish() -> Page {
    guard size <= WebhookCall.bodyLimit else { return WebhookCall.tooLarge() }
    if let refusal { return refusal }
    guard hasToken || isSigned else {
      webhooks.noteRefusal(job)
      return Page(
        401,
        "send the job's `webhook` secret as a bearer token, as X-Gitlab-Token or as ?token=, or sign the body with it in X-Hub-Signature-256\n",
        adding: ["WWW-Authenticate": #"Bearer realm="freshet""#])
    }
    if let redirection: String = webhooks.redirection(job) {
      webhooks.noteRefusal(job)
      return Page(421, redirection + "; send this to that shard's listener\n")
    }
    return webhooks.start(job) ? Page(202, "accepted\n") : Page(503, "the agent is stopping\n")
  }

  private var isSigned: Bool {
    [signature?.check.finish(), form?.check.finish()].compactMap { $0 }.contains {
      signature?.claimed.isSecret("sha256=" + $0.hex) == true
    }
  }
}
