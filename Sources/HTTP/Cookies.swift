import CCurl

/// What one chain of redirects has been given. libcurl's engine decides which host may set or see each.
package struct Cookies: Sendable {
  /// As the engine lists them.
  private var lines: [String] = []

  package init() {}

  init(heldBy easy: UnsafeMutableRawPointer?) {
    let list: UnsafeMutablePointer<curl_slist>? = freshet_curl_cookies(easy)
    defer { curl_slist_free_all(list) }
    var next: UnsafeMutablePointer<curl_slist>? = list
    while let item: curl_slist = next?.pointee {
      lines.append(String(cString: item.data))
      next = item.next
    }
  }

  var isEmpty: Bool { lines.isEmpty }

  /// Starts the engine with these and no others. A handle keeps its cookies even when it is reset.
  func load(into easy: UnsafeMutableRawPointer?) {
    freshet_curl_set_text(easy, CURLOPT_COOKIELIST, "ALL")
    freshet_curl_set_text(easy, CURLOPT_COOKIEFILE, "")
    for line in lines { freshet_curl_set_text(easy, CURLOPT_COOKIELIST, line) }
  }

  /// Before every reset, which in libcurl 7.88 would leak the list of cookie files.
  static func stopEngine(of easy: UnsafeMutableRawPointer?) {
    freshet_curl_set_pointer(easy, CURLOPT_COOKIEFILE, nil)
  }
}
