// `strftime` with the directives, flags and widths of glibc, in the C locale. musl gives up on a format at the first
// that it does not know, and Python then returns an empty string.

#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <wchar.h>

#include "../cpython.h"
#include "abi.h"

enum { YEAR_BASE = 1900 };

static const char *const DAYS[] = {"Sunday", "Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"};
static const char *const MONTHS[] = {"January", "February", "March",     "April",   "May",      "June",
                                     "July",    "August",   "September", "October", "November", "December"};

typedef struct {
  wchar_t *next;
  // Once `next` is here, the text does not fit.
  wchar_t *end;
} Output;

typedef enum { KEEP_CASE, UPPER_CASE, LOWER_CASE } Case;

// What stands between a percent sign and its letter.
typedef struct {
  wchar_t padding;
  Case letters;
  bool swaps_case;
  int width;
  wchar_t modifier;
} Style;

static void put(Output *out, wchar_t character) {
  if (out->next < out->end) *out->next++ = character;
}

static void repeat(Output *out, wchar_t character, int count) {
  for (; count > 0 && out->next < out->end; count--) put(out, character);
}

static void pad(Output *out, Style style, int length) {
  repeat(out, style.padding == '0' ? '0' : ' ', style.width - length);
}

static wchar_t in_case(wchar_t character, Case letters) {
  if (letters == UPPER_CASE && character >= 'a' && character <= 'z') return character - 'a' + 'A';
  if (letters == LOWER_CASE && character >= 'A' && character <= 'Z') return character - 'A' + 'a';
  return character;
}

static void put_wide(Output *out, Style style, const wchar_t *text, int length) {
  pad(out, style, length);
  for (int index = 0; index < length; index++) put(out, in_case(text[index], style.letters));
}

// `swapped` is the case that the flag `#` gives.
static void put_name(Output *out, Style style, const char *name, int length, Case swapped) {
  pad(out, style, length);
  for (int index = 0; index < length;) {
    wchar_t character = (unsigned char)name[index++];
    if (character > CHAR_MAX) {
      int bytes = mbtowc(&character, name + index - 1, length - index + 1);
      if (bytes > 0) index += bytes - 1;
    }
    put(out, in_case(character, style.swaps_case ? swapped : style.letters));
  }
}

static void put_number(Output *out, Style style, int64_t number, int least_digits, wchar_t usual_padding) {
  wchar_t text[20];
  wchar_t *end = text + (sizeof(text) / sizeof(text[0]));
  wchar_t *first = end;
  uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
  do *--first = (wchar_t)('0' + (rest % 10));
  while (rest /= 10);

  wchar_t padding = style.padding ? style.padding : usual_padding;
  int width = padding == '-' || style.width > least_digits ? style.width : least_digits;
  int missing = width - (int)(end - first) - (number < 0);
  if (padding != '0') repeat(out, ' ', missing);
  if (number < 0) put(out, '-');
  if (padding == '0') repeat(out, '0', missing);
  while (first < end) put(out, *first++);
}

static void put_format(Output *out, const wchar_t *format, const struct tm *time);

// A directive that is short for `format`.
static void put_composite(Output *out, Style style, const wchar_t *format, const struct tm *time) {
  wchar_t text[48];
  Output inner = {text, text + (sizeof(text) / sizeof(text[0]))};
  put_format(&inner, format, time);
  put_wide(out, style, text, (int)(inner.next - text));
}

static int64_t floor_remainder(int64_t number, int divisor) { return ((number % divisor) + divisor) % divisor; }

static int days_in_year(int64_t year) { return year % 4 == 0 && (year % 100 != 0 || year % 400 == 0) ? 366 : 365; }

typedef struct {
  int64_t year;
  int week;
} IsoWeek;

// A week belongs to the year of its Thursday.
static IsoWeek iso_week(const struct tm *time) {
  int64_t year = (int64_t)time->tm_year + YEAR_BASE;
  int thursday = time->tm_yday - ((time->tm_wday + 6) % 7) + 3;
  if (thursday < 0) {
    thursday += days_in_year(--year);
  } else if (thursday >= days_in_year(year)) {
    thursday -= days_in_year(year++);
  }
  return (IsoWeek){year, (thursday / 7) + 1};
}

static void put_offset(Output *out, Style style, const struct tm *time) {
  if (time->tm_isdst < 0) return;
  int64_t seconds = time->__tm_gmtoff;
  int64_t minutes = (seconds < 0 ? -seconds : seconds) / 60;
  put_wide(out, style, seconds < 0 ? L"-" : L"+", 1);
  put_number(out, style, (minutes / 60 * 100) + (minutes % 60), 4, '0');
}

static void put_zone(Output *out, Style style, const struct tm *time) {
  const char *zone = time->__tm_zone && *time->__tm_zone ? time->__tm_zone : time->tm_isdst < 0 ? "" : "UTC";
  put_name(out, style, zone, (int)strlen(zone), LOWER_CASE);
}

static void put_timestamp(Output *out, Style style, struct tm time) {
  int64_t seconds = mktime(&time);
  put_number(out, style, seconds, 1, '_');
}

// Whether the `datetime` module is the caller.
static bool is_for_datetime;

PyObject *original_wrap_strftime(PyObject *object, PyObject *format, PyObject *fields, PyObject *zone_argument);

// On Linux, this function of `datetime` gives four digits to the years below 1000, where glibc gives fewer.
EXPORT("wrap_strftime")
PyObject *format_datetime(PyObject *object, PyObject *format, PyObject *fields, PyObject *zone_argument) {
  bool was_for_datetime = is_for_datetime;
  is_for_datetime = true;
  PyObject *text = original_wrap_strftime(object, format, fields, zone_argument);
  is_for_datetime = was_for_datetime;
  return text;
}

// The C locale has no other era or digits, so `E` and `O` change nothing where they are allowed.
static bool allows(wchar_t modifier, wchar_t letter) {
  return !modifier || wcschr(modifier == 'E' ? L"cnprstuxyzCPRTXYZ%" : L"bdeghjklmnprstuwyzBCGHIMPRSTUVWZ%", letter);
}

// False if there is no such directive.
static bool put_directive(Output *out, Style style, wchar_t letter, bool pads_years, const struct tm *time) {
  int64_t year = (int64_t)time->tm_year + YEAR_BASE;
  int hour_of_12 = ((time->tm_hour + 11) % 12) + 1;
  const char *day = DAYS[time->tm_wday];
  const char *month = MONTHS[time->tm_mon];
  const char *half = time->tm_hour < 12 ? "AM" : "PM";
  // clang-format off
  switch (letter) {
    case 'a': put_name(out, style, day, 3, UPPER_CASE); break;
    case 'A': put_name(out, style, day, (int)strlen(day), UPPER_CASE); break;
    case 'b':
    case 'h': put_name(out, style, month, 3, UPPER_CASE); break;
    case 'B': put_name(out, style, month, (int)strlen(month), UPPER_CASE); break;
    case 'p': put_name(out, style, half, 2, LOWER_CASE); break;
    case 'P': style.swaps_case = true; put_name(out, style, half, 2, LOWER_CASE); break;

    case 'C': put_number(out, style, (year - floor_remainder(year, 100)) / 100, pads_years ? 2 : 1, '0'); break;
    case 'Y': put_number(out, style, year, pads_years ? 4 : 1, '0'); break;
    case 'y': put_number(out, style, floor_remainder(year, 100), 2, '0'); break;
    case 'G': put_number(out, style, iso_week(time).year, pads_years ? 4 : 1, '0'); break;
    case 'g': put_number(out, style, floor_remainder(iso_week(time).year, 100), 2, '0'); break;
    case 'm': put_number(out, style, time->tm_mon + 1, 2, '0'); break;
    case 'U': put_number(out, style, (time->tm_yday - time->tm_wday + 7) / 7, 2, '0'); break;
    case 'V': put_number(out, style, iso_week(time).week, 2, '0'); break;
    case 'W': put_number(out, style, (time->tm_yday - ((time->tm_wday + 6) % 7) + 7) / 7, 2, '0'); break;
    case 'j': put_number(out, style, time->tm_yday + 1, 3, '0'); break;
    case 'd': put_number(out, style, time->tm_mday, 2, '0'); break;
    case 'e': put_number(out, style, time->tm_mday, 2, '_'); break;
    case 'u': put_number(out, style, ((time->tm_wday + 6) % 7) + 1, 1, '0'); break;
    case 'w': put_number(out, style, time->tm_wday, 1, '0'); break;
    case 'H': put_number(out, style, time->tm_hour, 2, '0'); break;
    case 'k': put_number(out, style, time->tm_hour, 2, '_'); break;
    case 'I': put_number(out, style, hour_of_12, 2, '0'); break;
    case 'l': put_number(out, style, hour_of_12, 2, '_'); break;
    case 'M': put_number(out, style, time->tm_min, 2, '0'); break;
    case 'S': put_number(out, style, time->tm_sec, 2, '0'); break;

    case 'c': put_composite(out, style, L"%a %b %e %H:%M:%S %-Y", time); break;
    case 'D':
    case 'x': put_composite(out, style, L"%m/%d/%y", time); break;
    case 'F': put_composite(out, style, pads_years ? L"%4Y-%m-%d" : L"%-Y-%m-%d", time); break;
    case 'r': put_composite(out, style, L"%I:%M:%S %p", time); break;
    case 'R': put_composite(out, style, L"%H:%M", time); break;
    case 'T':
    case 'X': put_composite(out, style, L"%H:%M:%S", time); break;

    case 's': put_timestamp(out, style, *time); break;
    case 'z': put_offset(out, style, time); break;
    case 'Z': put_zone(out, style, time); break;
    case 'n': put_wide(out, style, L"\n", 1); break;
    case 't': put_wide(out, style, L"\t", 1); break;
    case '%': put_wide(out, style, L"%", 1); break;
    default: return false;
  }
  // clang-format on
  return true;
}

// Reads from `format`, which is just past a percent sign, and returns the place of the directive's letter.
static const wchar_t *read_style(const wchar_t *format, Style *style) {
  for (;; format++) {
    if (*format == '-' || *format == '_' || *format == '0') {
      style->padding = *format;
    } else if (*format == '^') {
      style->letters = UPPER_CASE;
    } else if (*format == '#') {
      style->swaps_case = true;
    } else {
      break;
    }
  }
  for (; *format >= '0' && *format <= '9'; format++) {
    style->width = style->width >= INT_MAX / 10 ? INT_MAX : (style->width * 10) + (*format - '0');
  }
  if (*format == 'E' || *format == 'O') style->modifier = *format++;
  return format;
}

static void put_format(Output *out, const wchar_t *format, const struct tm *time) {
  while (*format) {
    if (*format != '%') {
      put(out, *format++);
      continue;
    }
    Style style = {0};
    const wchar_t *letter = read_style(format + 1, &style);
    const wchar_t *after = *letter ? letter + 1 : letter;
    bool pads_years = is_for_datetime && letter == format + 1;
    if (!allows(style.modifier, *letter) || !put_directive(out, style, *letter, pads_years, time)) {
      put_wide(out, style, format, (int)(after - format));
    }
    format = after;
  }
}

// CPython has checked the ranges of the fields. It calls again with more room if the answer is 0.
EXPORT("wcsftime") size_t format_time(wchar_t *text, size_t capacity, const wchar_t *format, const struct tm *time) {
  Output out = {text, text + capacity};
  put_format(&out, format, time);
  if (out.next == out.end) return 0;
  *out.next = 0;
  return out.next - text;
}
