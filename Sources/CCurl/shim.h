#include <curl/curl.h>
#include <locale.h>

// Swift can't call variadic functions.

static inline CURLcode freshet_curl_set_number(CURL *handle, CURLoption option, long value) {
  return curl_easy_setopt(handle, option, value);
}

static inline CURLcode freshet_curl_set_text(CURL *handle, CURLoption option, const char *value) {
  return curl_easy_setopt(handle, option, value);
}

static inline CURLcode freshet_curl_set_pointer(CURL *handle, CURLoption option, const void *value) {
  return curl_easy_setopt(handle, option, value);
}

static inline CURLcode freshet_curl_set_callback(CURL *handle, CURLoption option, curl_write_callback value) {
  return curl_easy_setopt(handle, option, value);
}

// Otherwise stopping a request waits for its DNS lookup, which can take far longer than any timeout.
static inline void freshet_curl_abandon_lookups(CURL *handle) {
#if LIBCURL_VERSION_NUM >= 0x075700
  curl_easy_setopt(handle, CURLOPT_QUICK_EXIT, 1L);
#endif
}

static inline struct curl_slist *freshet_curl_cookies(CURL *handle) {
  struct curl_slist *cookies = NULL;
  curl_easy_getinfo(handle, CURLINFO_COOKIELIST, &cookies);
  return cookies;
}

static inline long freshet_curl_tunnel_status(CURL *handle) {
  long status = 0;
  curl_easy_getinfo(handle, CURLINFO_HTTP_CONNECTCODE, &status);
  return status;
}

// Turns the host into its ASCII form (IDNA). libidn2 reads a name in the thread's locale.
static inline CURLUcode freshet_curl_encode_host(CURLU *url) {
#ifdef CURLU_PUNYCODE
  locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
  if (!utf8) return CURLUE_OK;
  locale_t before = uselocale(utf8);
  char *host = NULL;
  CURLUcode code = curl_url_get(url, CURLUPART_HOST, &host, CURLU_PUNYCODE);
  uselocale(before);
  freelocale(utf8);
  if (code == CURLUE_OK) code = curl_url_set(url, CURLUPART_HOST, host, 0);
  curl_free(host);
  return code;
#else
  return CURLUE_OK;
#endif
}

static inline CURLcode freshet_curl_result(const CURLMsg *message) { return message->data.result; }

static inline CURLcode freshet_curl_start(void) { return curl_global_init(CURL_GLOBAL_DEFAULT); }
