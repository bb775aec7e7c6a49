import HTTP
import Model
import Running

extension ConnectionOptions {
  init(of options: HTTPOptions, placeholders: Placeholders) throws {
    self.init()
    caFile = options.caFile
    clientCertificate = options.clientCertificate
    clientKey = options.clientKey
    switch options.proxy {
    case .direct: proxy = ""
    case .at(let template):
      proxy = try placeholders.fill(login: template).trimmed
      // An empty one would send the request past the proxy.
      guard proxy != "" else {
        throw Failure(
          .fetch, .config, "`proxy` is empty", hint: "give \(template) a value, or write `proxy: none`")
      }
    case nil: break
    }
  }

  /// For a server that the job's credentials aren't for.
  var anonymous: ConnectionOptions {
    var anonymous: ConnectionOptions = self
    anonymous.clientCertificate = nil
    return anonymous
  }
}

extension ConnectionOptions: JSONConvertible {
  init(json: JSON) {
    self.init()
    caFile = json["ca_file"].string
    clientCertificate = json["client_cert"].string
    clientKey = json["client_key"].string
    proxy = json["proxy"].string
  }

  package var json: JSON {
    JSON(["ca_file": caFile, "client_cert": clientCertificate, "client_key": clientKey, "proxy": proxy])
  }
}
