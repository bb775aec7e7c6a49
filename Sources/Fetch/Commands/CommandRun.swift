import Bytes
import Model
import OS
import Running

/// Runs commands for a job: its own, or its filter.
package enum CommandRun {
  /// A job that is nothing but its command.
  package static func perform(
    _ command: Command, changed rule: ChangeRule, lastDigest: String?, in run: RunContext
  )
    throws -> Outcome
  {
    guard !run.options.isDry else {
      run.remark("a dry run doesn't start a job that is only a command")
      return Outcome(.unchanged)
    }
    let digest: SHA256? = rule == .output ? SHA256() : nil
    try execute(command, named: "the command", stage: .process, in: run) { chunk in
      run.output.append(chunk)
      digest?.add(chunk)
    }
    var outcome = Outcome(.changed)
    outcome.outputDigest = digest?.finishAsHex()
    if rule == .output, outcome.outputDigest == lastDigest { outcome.state = .unchanged }
    return outcome
  }

  /// Nil if the program can be started.
  package static func lack(of program: String, environment: [String: String], folder: String) -> Failure? {
    guard Subprocess.locate(program, environment: environment, folder: folder) == nil else { return nil }
    return Failure(
      .fetch, .command, "the program \(program) is not installed, or not in PATH",
      hint: ["rsync", "rclone", "git"].contains(program)
        ? "install the package \(program), as with `apt install \(program)`" : nil)
  }

  /// A file's `validate`. Checkers give the cause on either channel, and often before their last line.
  package static func check(
    with command: Command, input: any Body, adding variables: [String: String?], in run: RunContext
  )
    throws
  {
    let said = OutputTail()
    let ending: Subprocess.Ending = try start(
      command, stage: .validate, input: input, adding: variables, in: run
    ) {
      _, chunk in
      said.append(chunk)
      run.output.append(chunk)
    }
    guard let fault: String = ending.fault else { return }
    throw Failure(
      .validate, .command,
      "`validate` \(fault)\(said.lastLines(3, redactor: run.placeholders.redactor).map { ": \($0)" } ?? "")",
      hint: "nothing was replaced; mend the source, or the check")
  }

  /// Returns a command's stdout.
  package static func capture(
    _ command: Command, adding variables: [String: String?] = [:], in run: RunContext
  ) throws -> Spool {
    let spool: Spool = run.makeSpool()
    try execute(command, named: "the command", stage: .fetch, adding: variables, in: run) { chunk in
      try spool.append(chunk)
      run.advance { $0.bytes += chunk.count }
    }
    return spool
  }

  package static func filter(_ body: any Body, through command: Command, in run: RunContext) throws -> Spool {
    let spool: Spool = run.makeSpool()
    try execute(command, named: "the filter", stage: .process, input: body, in: run) { try spool.append($0) }
    return spool
  }

  /// Fails unless the command succeeds. Its stderr goes to the run's output.
  package static func execute(
    _ command: Command, named name: String, stage: Failure.Stage, input: (any Body)? = nil,
    adding variables: [String: String?] = [:],
    in run: RunContext, onOutput: (UnsafeRawBufferPointer) throws -> Void
  ) throws {
    let errors = OutputTail()
    let givesData: Bool = stage != .hook && run.job.hasDestination
    var size: Int = 0
    let ending: Subprocess.Ending = try start(command, stage: stage, input: input, adding: variables, in: run)
    { channel, chunk in
      if channel == .errors {
        errors.append(chunk)
        return run.output.append(chunk)
      }
      size += chunk.count
      // Of a bare command's or a hook's output, only the end is ever kept.
      if givesData { try run.checkSize(size) }
      try onOutput(chunk)
    }
    if ending.leftProcesses {
      let text: String = "\(name) left processes running, which were ended"
      if givesData {
        let doubt: String =
          "\(text), so its output may be cut short; `wait` for them, or start them with `setsid`"
        run.warn(Warning(doubt, topic: "processes", about: .read))
      } else {
        run.remark(text)
      }
    }
    guard let fault: String = ending.fault else { return }
    throw Failure(
      stage, .command,
      "\(name) \(fault)\(errors.lastLine(redactor: run.placeholders.redactor).map { ": \($0)" } ?? "")")
  }

  /// Runs a command to its end, and leaves it to the caller to judge how that went. A variable
  /// with no value is taken out of its environment.
  package static func start(
    _ command: Command, stage: Failure.Stage, input: (any Body)? = nil, adding variables: [String: String?],
    in run: RunContext,
    onOutput: (Subprocess.Channel, UnsafeRawBufferPointer) throws -> Void
  ) throws -> Subprocess.Ending {
    var environment: [String: String] = try run.placeholders.variables(adding: run.job.environment)
    environment.merge(run.environment.marks) { $1 }
    for (name, value) in variables { environment[name] = value }

    return try run.stage(stage) {
      var process = Subprocess(command, environment: environment, folder: run.environment.folder)
      process.input = try input?.asInput()
      var hasStarted: Bool = false
      do {
        return try process.run(
          until: run.stop,
          onStart: { identity in
            hasStarted = true
            if let identity { run.tell(.processStarted(identity)) }
          }, onOutput: onOutput)
      } catch let error as SystemError where !hasStarted && !error.isOutOfDescriptors {
        throw Failure(
          stage, .command, error.description, hint: "check that it is installed, executable and in PATH")
      }
    }
  }
}
