// SQLite's math functions (https://www.sqlite.org/lang_mathfunc.html), which
// go-sqlite3 compiles only under a build tag that an importer would have to know.
// A function that sets no result, or NaN, gives NULL.
#include <math.h>
#include <stddef.h>

#include "sqlite_bridge.h"

typedef struct {
  const char *name;
  int arguments;
  void (*call)(sqlite3_context *, int, sqlite3_value **);
  double (*unary)(double);
  double (*binary)(double, double);
} math_function;

static int is_number(sqlite3_value *value) {
  int kind = sqlite3_value_numeric_type(value);
  return kind == SQLITE_INTEGER || kind == SQLITE_FLOAT;
}

static void call_unary(sqlite3_context *context, int count, sqlite3_value **values) {
  const math_function *function = sqlite3_user_data(context);
  if (is_number(values[0])) sqlite3_result_double(context, function->unary(sqlite3_value_double(values[0])));
}

static void call_binary(sqlite3_context *context, int count, sqlite3_value **values) {
  const math_function *function = sqlite3_user_data(context);
  if (is_number(values[0]) && is_number(values[1]))
    sqlite3_result_double(context, function->binary(sqlite3_value_double(values[0]), sqlite3_value_double(values[1])));
}

// Rounding leaves an integer an integer.
static void call_rounding(sqlite3_context *context, int count, sqlite3_value **values) {
  if (sqlite3_value_numeric_type(values[0]) == SQLITE_INTEGER)
    sqlite3_result_int64(context, sqlite3_value_int64(values[0]));
  else
    call_unary(context, count, values);
}

// The logarithm of 0 is NULL, not minus infinity.
static void call_logarithm(sqlite3_context *context, int count, sqlite3_value **values) {
  if (is_number(values[0]) && sqlite3_value_double(values[0]) > 0) call_unary(context, count, values);
}

static void call_pi(sqlite3_context *context, int count, sqlite3_value **values) { sqlite3_result_double(context, M_PI); }

static double degrees(double x) { return x * (180.0 / M_PI); }
static double radians(double x) { return x * (M_PI / 180.0); }
static double log_to_base(double base, double x) { return base > 1 && x > 0 ? log(x) / log(base) : NAN; }

static const math_function functions[] = {
    {"acos", 1, call_unary, acos},
    {"acosh", 1, call_unary, acosh},
    {"asin", 1, call_unary, asin},
    {"asinh", 1, call_unary, asinh},
    {"atan", 1, call_unary, atan},
    {"atan2", 2, call_binary, NULL, atan2},
    {"atanh", 1, call_unary, atanh},
    {"ceil", 1, call_rounding, ceil},
    {"ceiling", 1, call_rounding, ceil},
    {"cos", 1, call_unary, cos},
    {"cosh", 1, call_unary, cosh},
    {"degrees", 1, call_unary, degrees},
    {"exp", 1, call_unary, exp},
    {"floor", 1, call_rounding, floor},
    {"ln", 1, call_logarithm, log},
    {"log", 1, call_logarithm, log10},
    {"log", 2, call_binary, NULL, log_to_base},
    {"log10", 1, call_logarithm, log10},
    {"log2", 1, call_logarithm, log2},
    {"mod", 2, call_binary, NULL, fmod},
    {"pi", 0, call_pi},
    {"pow", 2, call_binary, NULL, pow},
    {"power", 2, call_binary, NULL, pow},
    {"radians", 1, call_unary, radians},
    {"sin", 1, call_unary, sin},
    {"sinh", 1, call_unary, sinh},
    {"sqrt", 1, call_unary, sqrt},
    {"tan", 1, call_unary, tan},
    {"tanh", 1, call_unary, tanh},
    {"trunc", 1, call_rounding, trunc},
};

int bridge_add_math(sqlite3 *database) {
  int code = SQLITE_OK;
  for (size_t i = 0; i < sizeof functions / sizeof *functions && code == SQLITE_OK; i++) {
    const math_function *function = &functions[i];
    code = sqlite3_create_function(database, function->name, function->arguments,
                                   SQLITE_UTF8 | SQLITE_DETERMINISTIC | SQLITE_INNOCUOUS, (void *)function, function->call,
                                   NULL, NULL);
  }
  return code;
}
