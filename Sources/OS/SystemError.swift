import Glibc

package struct SystemError: Error, CustomStringConvertible {
  /// What was tried, as in "can't …".
  package let action: String
  package let code: Int32

  /// Takes `errno` before the action's text is built, which could overwrite it.
  package init(_ action: @autoclosure () -> String, code: Int32 = errno) {
    self.code = code
    self.action = action()
  }

  package var description: String { "can't \(action): \(String(cString: strerror(code)).lowercased())" }
  package var isMissingFile: Bool { code == ENOENT }

  package var isOutOfDescriptors: Bool { code == EMFILE || code == ENFILE }

  package static let descriptorHint: String =
    "raise the limit on open files (`ulimit -n`, or LimitNOFILE in the unit), or lower `parallel` or `sessions`"

  /// The error that opening a few more files would meet, which libraries report as something else.
  package static var lackOfDescriptors: SystemError? {
    do throws(SystemError) {
      var files: [File] = []
      for _ in 0..<4 { files.append(try File(reading: "/dev/null")) }
      return withExtendedLifetime(files) { nil }
    } catch {
      return error.isOutOfDescriptors ? SystemError("open a connection", code: error.code) : nil
    }
  }

  /// Whether the disk is full or read-only.
  package var isOfTheDisk: Bool { [ENOSPC, EDQUOT, EROFS].contains(code) }

  /// The same, from how another program has put it.
  package static func isOfTheDisk(_ message: String) -> Bool {
    ["no space left", "remaining disk space", "disk quota exceeded", "read-only file system"].contains(
      where: message.lowercased().contains)
  }

  package var hint: String? {
    switch code {
    case ENOSPC, EDQUOT: "free some disk space"
    case EACCES, EPERM: "check its owner and permissions"
    case EMFILE, ENFILE: SystemError.descriptorHint
    case EROFS: "mount the disk for writing"
    case ENOENT, ENOTDIR: "check the path; a relative one starts at the config's folder"
    default: nil
    }
  }
}

/// Repeats a system call that a signal interrupted.
func retryingInterrupts<Result: BinaryInteger>(_ call: () -> Result) -> Result {
  while true {
    let result: Result = call()
    if result != -1 || errno != EINTR { return result }
  }
}
