import CLinux
import Glibc
import Model

/// A command and every process that it starts. None of them outlives `run`.
package struct Subprocess {
  package enum Channel {
    case output
    case errors
  }

  package struct Ending {
    /// Nil for success; else as in "the command …".
    package let fault: String?

    /// Nil if a signal ended it.
    package let code: Int?

    /// Whether processes were still running, and had to be ended, when the command itself exited.
    package let leftProcesses: Bool
  }

  package let command: Command
  package let environment: [String: String]
  package let folder: String
  package var input: File?

  /// How long output may still arrive after the command has exited, as from `>(…)` in bash.
  private static let lingering: TimeSpan = TimeSpan(milliseconds: 250)

  package init(_ command: Command, environment: [String: String], folder: String) {
    self.command = command
    self.environment = environment
    self.folder = folder
  }

  package func run(
    until stop: StopSignal, onStart: (ProcessIdentity?) -> Void,
    onOutput: (Channel, UnsafeRawBufferPointer) throws -> Void
  ) throws -> Ending {
    try stop.check()
    var pipes: OutputPipes = OutputPipes()
    let group: ProcessGroup = try spawn(output: pipes.open(.output), errors: pipes.open(.errors))
    onStart(ProcessIdentity(pid: Int(group.leader)))
    do {
      let exit: File? = try? File(taking: freshet_pidfd(group.leader), name: "a process")
      while group.leaderStatus() == nil {
        try stop.check()
        try pipes.pump(
          for: stop.pollTimeout(atMost: exit == nil ? TimeSpan(milliseconds: 20) : .minutes(1)),
          orUntil: [stop.descriptor, exit?.descriptor ?? -1], to: onOutput)
      }
      let patience: TimeSpan = SystemClock.steady() + Subprocess.lingering
      while pipes.isOpen, SystemClock.steady() < patience { try pipes.pump(for: 20, to: onOutput) }
      let leftProcesses: Bool = try group.end { try pipes.pump(for: 10, to: onOutput) }
      try pipes.drain(to: onOutput)
      let status: Int32 = group.leaderStatus() ?? SIGKILL
      return Ending(
        fault: Subprocess.fault(status: status), code: status & 0x7f == 0 ? Int(status >> 8 & 0xff) : nil,
        leftProcesses: leftProcesses)
    } catch {
      // Last words are worth keeping, but nothing may get in the way of the teardown.
      group.end { _ = try? pipes.pump(for: 10, to: onOutput) }
      try? pipes.drain(to: onOutput)
      throw error
    }
  }

  /// Where a program is, looking in `PATH` unless its name has a slash.
  package static func locate(_ program: String, environment: [String: String], folder: String) -> String? {
    let folders: [String] =
      program.contains("/")
      ? ["."] : (environment["PATH"] ?? "/usr/local/bin:/usr/bin:/bin").split(separator: ":").map(String.init)
    return folders.lazy.map { Path.resolve(program, from: Path.resolve($0, from: folder)) }.first {
      FileSystem.status(of: $0)?.isRegular == true && (program.contains("/") || access($0, X_OK) == 0)
    }
  }

  private var arguments: [String] {
    switch command {
    case .program(let arguments): return arguments
    case .shell(let script):
      let bash: String? = Subprocess.locate("bash", environment: ThisProcess.environment, folder: folder)
      return bash.map { [$0, "-o", "pipefail", "-c", "--", script] } ?? ["/bin/sh", "-c", script]
    }
  }

  private func spawn(output: File, errors: File) throws -> ProcessGroup {
    let arguments: [String] = self.arguments
    let name: String = arguments.first ?? ""
    guard let program: String = Subprocess.locate(name, environment: environment, folder: folder) else {
      throw SystemError("start \(name)", code: ENOENT)
    }
    let input: File =
      try self.input ?? File(taking: open("/dev/null", O_RDONLY | O_CLOEXEC), name: "/dev/null")
    let argumentList: [UnsafeMutablePointer<CChar>?] = arguments.map { strdup($0) } + [nil]
    let variableList: [UnsafeMutablePointer<CChar>?] = environment.map { strdup("\($0)=\($1)") } + [nil]
    defer { for text in argumentList + variableList { free(text) } }
    return try ProcessGroup {
      var pid: pid_t = 0
      let code: Int32 = withExtendedLifetime((input, output, errors)) {
        freshet_spawn(
          &pid, program, argumentList, variableList, folder, input.descriptor, output.descriptor,
          errors.descriptor)
      }
      guard code == 0 else { throw SystemError("start \(name)", code: code) }
      return pid
    }
  }

  private static func fault(status: Int32) -> String? {
    let signal: Int32 = status & 0x7f
    if signal != 0 { return "was ended by signal \(signal) (\(String(cString: strsignal(signal))))" }
    let code: Int32 = (status >> 8) & 0xff
    return code == 0 ? nil : "exited with code \(code)"
  }
}
