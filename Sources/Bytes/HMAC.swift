import CCrypto

/// HMAC-SHA256 of a message that comes in pieces.
package final class HMAC {
  private let context: OpaquePointer? = EVP_MD_CTX_new()

  package init(key: String) {
    let secret: OpaquePointer? = EVP_PKEY_new_raw_private_key(EVP_PKEY_HMAC, nil, key, key.utf8.count)
    EVP_DigestSignInit(context, nil, EVP_sha256(), nil, secret)
    EVP_PKEY_free(secret)
  }

  deinit { EVP_MD_CTX_free(context) }

  package func add(_ bytes: UnsafeRawBufferPointer) {
    EVP_DigestSignUpdate(context, bytes.baseAddress, bytes.count)
  }

  /// Nil if the library fails.
  package func finish() -> [UInt8]? {
    var (code, size): ([UInt8], Int) = (Array(repeating: 0, count: 32), 32)
    return EVP_DigestSignFinal(context, &code, &size) == 1 ? code : nil
  }
}

extension String {
  /// Compares in a time that tells nothing of how much is right, or of the secret's length.
  package func isSecret(_ secret: String) -> Bool {
    let hash = SHA256()
    let digests: [[UInt8]] = [self, secret].map {
      hash.add($0)
      return hash.finish()
    }
    return CRYPTO_memcmp(digests[0], digests[1], digests[0].count) == 0
  }
}
