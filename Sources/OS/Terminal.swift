import CLinux
import Glibc
import Model

/// The whole terminal, for a live view.
package enum Terminal {
  /// In rows; nil unless stdout is a terminal that knows.
  package static var height: Int? {
    let rows: Int32 = freshet_terminal_height(STDOUT_FILENO)
    return rows > 0 ? Int(rows) : nil
  }

  /// Switches to the alternate screen and takes keys one by one, until `body` is over.
  package static func takingOver<Result>(_ body: () throws -> Result) rethrows -> Result {
    var usual: termios = termios()
    let hasKeyboard: Bool = tcgetattr(STDIN_FILENO, &usual) == 0
    var direct: termios = usual
    // Ctrl-C then comes as a key, and Ctrl-Z can't leave the screen as it is.
    direct.c_lflag &= ~tcflag_t(ICANON | ECHO | ISIG)
    if hasKeyboard { tcsetattr(STDIN_FILENO, TCSANOW, &direct) }
    OutputStream.standard.write("\u{1b}[?1049h\u{1b}[?25l")
    defer {
      OutputStream.standard.write("\u{1b}[?25h\u{1b}[?1049l")
      if hasKeyboard { tcsetattr(STDIN_FILENO, TCSAFLUSH, &usual) }
    }
    return try body()
  }

  /// Waits for a key, but no longer than `span`.
  package static func key(within span: TimeSpan) -> UInt8? {
    var keyboard: pollfd = pollfd(
      fd: isatty(STDIN_FILENO) == 1 ? STDIN_FILENO : -1, events: Int16(POLLIN), revents: 0)
    var byte: UInt8 = 0
    return poll(&keyboard, 1, Int32(clamping: span.milliseconds)) > 0 && read(STDIN_FILENO, &byte, 1) == 1
      ? byte : nil
  }
}
