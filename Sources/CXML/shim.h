#include <libxml/HTMLparser.h>
#include <libxml/xmlreader.h>

// The callback's error parameter became const in libxml2 2.12, which Swift sees as another type.
typedef void (*freshet_xml_error_handler)(void *context, const xmlError *error);

static inline void freshet_xml_on_error(xmlTextReaderPtr reader, freshet_xml_error_handler handler, void *context) {
  xmlTextReaderSetStructuredErrorHandler(reader, (xmlStructuredErrorFunc)handler, context);
}

static inline void freshet_sax_on_error(xmlSAXHandler *sax, freshet_xml_error_handler handler) {
  sax->initialized = XML_SAX2_MAGIC;
  sax->serror = (xmlStructuredErrorFunc)handler;
}
