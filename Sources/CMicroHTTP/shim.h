#include <microhttpd.h>

/// Serves a listening socket, which it takes over, on one thread of its own.
static inline struct MHD_Daemon *freshet_http_start(int listener, unsigned connections, unsigned idle_seconds,
                                                    MHD_AccessHandlerCallback answer,
                                                    MHD_NotifyConnectionCallback notify, void *context) {
  return MHD_start_daemon(MHD_USE_EPOLL_INTERNAL_THREAD | MHD_ALLOW_SUSPEND_RESUME, 0, NULL, NULL, answer, context,
                          MHD_OPTION_LISTEN_SOCKET, listener, MHD_OPTION_CONNECTION_LIMIT, connections,
                          MHD_OPTION_CONNECTION_TIMEOUT, idle_seconds, MHD_OPTION_NOTIFY_CONNECTION, notify, context,
                          MHD_OPTION_END);
}

static inline int freshet_http_socket(struct MHD_Connection *connection) {
  const union MHD_ConnectionInfo *info = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD);
  return info ? info->connect_fd : -1;
}

// Swift's names for the library's constants depend on its version.

static inline enum MHD_Result freshet_http_result(int goes_on) { return goes_on ? MHD_YES : MHD_NO; }

static inline int freshet_http_is_start(enum MHD_ConnectionNotificationCode event) {
  return event == MHD_CONNECTION_NOTIFY_STARTED;
}

static inline const char *freshet_http_header(struct MHD_Connection *connection, const char *name) {
  return MHD_lookup_connection_value(connection, MHD_HEADER_KIND, name);
}

static inline const char *freshet_http_argument(struct MHD_Connection *connection, const char *name) {
  return MHD_lookup_connection_value(connection, MHD_GET_ARGUMENT_KIND, name);
}

static inline struct MHD_Response *freshet_http_response(const void *body, size_t size) {
  return MHD_create_response_from_buffer(size, (void *)body, MHD_RESPMEM_MUST_COPY);
}
