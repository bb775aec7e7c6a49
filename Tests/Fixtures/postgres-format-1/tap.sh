while [ $# -gt 1 ]; do [ "$1" = --state ] && cp "$2" given-state; shift; done
echo '{"type":"SCHEMA","stream":"events","schema":{"properties":{"id":{}}},"key_properties":["id"]}'
echo '{"type":"RECORD","stream":"events","record":{"id":1}}'
echo '{"type":"STATE","value":{"at":1}}'
