/* Reads and writes protocol buffer fields. */
#include "wire.h"

#include <stdlib.h>
#include <string.h>

enum { VARINT = 0, FIXED_64 = 1, DELIMITED = 2, FIXED_32 = 5 };

span span_of(const char *text) { return (span){text, strlen(text)}; }

int span_compare(span a, span b) {
  if (a.length != b.length) return a.length < b.length ? -1 : 1;
  return a.length ? memcmp(a.data, b.data, a.length) : 0;
}

bool span_is(span bytes, const char *text) { return span_compare(bytes, span_of(text)) == 0; }

bool span_contains(span bytes, const char *text) {
  size_t length = strlen(text);
  for (size_t at = 0; at + length <= bytes.length; at++) {
    if (bytes.data[at] == text[0] && memcmp(bytes.data + at, text, length) == 0) return true;
  }
  return false;
}

static span take_bytes(span *message, uint64_t length) {
  span taken = {message->data, length < message->length ? length : message->length};
  message->data += taken.length;
  message->length -= taken.length;
  return taken;
}

static uint64_t take_varint(span *message) {
  uint64_t integer = 0;
  for (int shift = 0; shift < 64 && message->length; shift += 7) {
    unsigned char byte = (unsigned char)*take_bytes(message, 1).data;
    integer |= (uint64_t)(byte & 0x7F) << shift;
    if (byte < 0x80) break;
  }
  return integer;
}

bool wire_next(span *message, wire_field *field) {
  if (message->length == 0) return false;
  const char *start = message->data;
  uint64_t tag = take_varint(message);
  *field = (wire_field){.number = (int)(tag >> 3)};
  switch (tag & 7) {
  case VARINT: field->integer = take_varint(message); break;
  case DELIMITED: field->bytes = take_bytes(message, take_varint(message)); break;
  case FIXED_64: field->bytes = take_bytes(message, 8); break;
  case FIXED_32: field->bytes = take_bytes(message, 4); break;
  default: return false;
  }
  field->whole = (span){start, (size_t)(message->data - start)};
  return true;
}

bool wire_next_of(span *message, int number, wire_field *field) {
  while (wire_next(message, field))
    if (field->number == number) return true;
  return false;
}

wire_field wire_find(span message, int number) {
  wire_field field;
  return wire_next_of(&message, number, &field) ? field : (wire_field){0};
}

int wire_count(span message, int number) {
  int count = 0;
  for (wire_field field; wire_next_of(&message, number, &field);) count++;
  return count;
}

bool wire_next_integer(wire_integers *list, int64_t *integer) {
  for (wire_field field; !list->packed.length;) {
    if (!wire_next_of(&list->message, list->number, &field)) return false;
    list->packed = field.bytes;
    *integer = (int64_t)field.integer;
    if (!field.bytes.data) return true;
  }
  *integer = (int64_t)take_varint(&list->packed);
  return true;
}

void wire_append(wire_writer *writer, span encoded) {
  if (writer->failed || encoded.length == 0) return;
  size_t length = writer->length + encoded.length;
  if (!writer->data || length >= writer->capacity) {
    size_t capacity = 2 * length + 64;
    char *grown = realloc(writer->data, capacity);
    writer->failed = !grown;
    if (!grown) return;
    writer->data = grown;
    writer->capacity = capacity;
  }
  memcpy(writer->data + writer->length, encoded.data, encoded.length);
  writer->data[length] = '\0';
  writer->length = length;
}

static void put_varint(wire_writer *writer, uint64_t integer) {
  char encoded[10];
  size_t length = 0;
  for (; integer >= 0x80; integer >>= 7) encoded[length++] = (char)(integer | 0x80);
  encoded[length++] = (char)integer;
  wire_append(writer, (span){encoded, length});
}

void wire_put_integer(wire_writer *writer, int number, uint64_t integer) {
  put_varint(writer, (uint64_t)number << 3 | VARINT);
  put_varint(writer, integer);
}

void wire_put_bytes(wire_writer *writer, int number, span bytes) {
  put_varint(writer, (uint64_t)number << 3 | DELIMITED);
  put_varint(writer, bytes.length);
  wire_append(writer, bytes);
}

void wire_put_message(wire_writer *writer, int number, wire_writer *message) {
  writer->failed |= message->failed;
  wire_put_bytes(writer, number, (span){message->data, message->length});
  free(message->data);
  *message = (wire_writer){0};
}
