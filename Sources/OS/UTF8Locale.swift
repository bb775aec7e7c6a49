import Glibc

/// For the C functions that take a name's bytes to be in the thread's locale.
package enum UTF8Locale {
  /// It is never changed.
  nonisolated(unsafe) private static let locale: locale_t? = newlocale(1 << LC_CTYPE, "C.UTF-8", nil)

  package static func during<Value>(_ work: () -> Value) -> Value {
    let usual: locale_t? = uselocale(locale)
    defer { uselocale(usual) }
    return work()
  }
}
