import Model

/// What a command asks of whichever process runs the jobs. On a socket, each message is one line of JSON.
package enum Request: Sendable, JSONConvertible {
  /// No names means all jobs, here and in `activate`.
  case sync(jobs: [String], RunOptions)
  case cancel(job: String)
  case pause(job: String, Bool)
  case activate(jobs: [String], for: TimeSpan)
  case activity
  case queue

  /// What keeps the agent from going by the config, which another user may read without trouble.
  case problems

  /// The refusal of a process that has finished, and has done nothing about the request.
  package static let tooLate: String = "freshet is stopping"

  var controlsJobs: Bool {
    switch self {
    case .activity, .queue, .problems: false
    case .sync, .cancel, .pause, .activate: true
    }
  }

  /// Those that it names.
  var jobs: [String] {
    switch self {
    case .sync(let jobs, _), .activate(let jobs, _): jobs
    case .cancel(let job), .pause(let job, _): [job]
    case .activity, .queue, .problems: []
    }
  }

  init?(json: JSON) {
    let job: String = json["job"].string ?? ""
    let jobs: [String] = json["jobs"].elements.compactMap(\.string)
    switch json["command"].string {
    case "sync":
      self = .sync(
        jobs: jobs,
        RunOptions(
          isFull: json["full"].isTrue, allowsDelete: json["allow_delete"].isTrue,
          isDry: json["dry_run"].isTrue))
    case "cancel": self = .cancel(job: job)
    case "pause": self = .pause(job: job, json["paused"].isTrue)
    case "active": self = .activate(jobs: jobs, for: TimeSpan(seconds: json["seconds"].real ?? 0))
    case "activity": self = .activity
    case "queue": self = .queue
    case "problems": self = .problems
    default: return nil
    }
  }

  package var json: JSON {
    switch self {
    case .sync(let jobs, let options):
      JSON([
        "command": "sync", "jobs": jobs, "full": options.isFull, "allow_delete": options.allowsDelete,
        "dry_run": options.isDry,
      ])
    case .cancel(let job): JSON(["command": "cancel", "job": job])
    case .pause(let job, let isPaused): JSON(["command": "pause", "job": job, "paused": isPaused])
    case .activate(let jobs, let span): JSON(["command": "active", "jobs": jobs, "seconds": span.seconds])
    case .activity: JSON(["command": "activity"])
    case .queue: JSON(["command": "queue"])
    case .problems: JSON(["command": "problems"])
    }
  }
}

package enum Reply: Sendable, JSONConvertible {
  case ran(Run)
  case declined(job: String, reason: String)
  case warning(String)
  case refused(String)
  case activity([Activity])

  /// The jobs that wait for a session, and since when.
  case queue([String: Instant])
  case problems([String])
  case done

  init?(json: JSON) {
    let text: String = json["text"].string ?? ""
    switch json["reply"].string {
    case "ran":
      guard let run = Run(json: json["run"]) else { return nil }
      self = .ran(run)
    case "declined": self = .declined(job: json["job"].string ?? "", reason: text)
    case "warning": self = .warning(text)
    case "refused": self = .refused(text)
    case "activity": self = .activity(json["runs"].elements.map(Activity.init))
    case "queue":
      self = .queue(
        json["jobs"].elements.reduce(into: [:]) { queue, entry in
          queue[entry["job"].string ?? ""] = entry["since"].string.flatMap { Instant(iso: $0) }
        })
    case "problems": self = .problems(json["lines"].elements.compactMap(\.string))
    case "done": self = .done
    default: return nil
    }
  }

  package var json: JSON {
    switch self {
    case .ran(let run): JSON(["reply": "ran", "run": run])
    case .declined(let job, let reason): JSON(["reply": "declined", "job": job, "text": reason])
    case .warning(let text): JSON(["reply": "warning", "text": text])
    case .refused(let text): JSON(["reply": "refused", "text": text])
    case .activity(let runs): JSON(["reply": "activity", "runs": runs])
    case .queue(let jobs): JSON(["reply": "queue", "jobs": jobs.map { JSON(["job": $0, "since": $1]) }])
    case .problems(let lines): JSON(["reply": "problems", "lines": lines])
    case .done: JSON(["reply": "done"])
    }
  }
}
