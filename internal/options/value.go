package options

import (
	"errors"
	"fmt"
	"reflect"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"
)

// A struct tag cannot hold the back quotes with which pflag names a flag's value.
var placeholders = strings.NewReplacer("<", "`", ">", "`")

func (o option) addTo(flags *pflag.FlagSet) *pflag.Flag {
	short := o.tag.Get("short")
	help := placeholders.Replace(o.tag.Get("help"))
	switch pointer := o.field.Addr().Interface().(type) {
	case *bool:
		flags.BoolVarP(pointer, o.name, short, *pointer, help)
	case *[]string:
		flags.StringArrayVarP(pointer, o.name, short, *pointer, help)
	default:
		flag := flags.VarPF(value{o}, o.name, short, help)
		if o.field.IsZero() {
			flag.DefValue = "" // The help then shows no default.
		}
	}
	return flags.Lookup(o.name)
}

// text returns the field as a flag would be given.
func (o option) text() string {
	switch held := o.field.Interface().(type) {
	case []string:
		return strings.Join(held, ",")
	case *float64:
		if held == nil {
			return ""
		}
		return fmt.Sprint(*held)
	default:
		return fmt.Sprint(held)
	}
}

func (o option) isZero(text string) bool {
	zero := option{field: reflect.Zero(o.field.Type())}
	return text == "" || text == zero.text()
}

// A value is an option as pflag sees it.
type value struct{ option }

func (v value) String() string {
	if !v.field.IsValid() {
		return ""
	}
	return v.text()
}

func (v value) Type() string {
	switch {
	case v.field.Type() == reflect.TypeFor[time.Duration]():
		return "duration"
	case v.field.CanInt() || v.field.CanUint():
		return "int"
	case v.field.CanFloat() || v.field.Kind() == reflect.Pointer:
		return "float"
	}
	return "string"
}

func (v value) Set(text string) error {
	if err := parseInto(v.field, text); err != nil {
		return err
	}
	if v.has(positive) && (v.field.IsZero() || strings.HasPrefix(text, "-")) {
		return errors.New("it must be above 0")
	}
	return nil
}

func parseInto(field reflect.Value, text string) (err error) {
	switch pointer := field.Addr().Interface().(type) {
	case interface{ Set(string) error }:
		return pointer.Set(text)
	case *time.Duration:
		*pointer, err = parseDuration(text)
	case *int:
		*pointer, err = strconv.Atoi(text)
	case *int64:
		*pointer, err = strconv.ParseInt(text, 10, 64)
	case *uint64:
		*pointer, err = strconv.ParseUint(text, 10, 64)
	case *float64:
		*pointer, err = strconv.ParseFloat(text, 64)
	case **float64:
		*pointer = new(float64)
		**pointer, err = strconv.ParseFloat(text, 64)
	default:
		field.SetString(text)
	}
	return err
}

// parseDuration reads a bare number as seconds.
func parseDuration(text string) (time.Duration, error) {
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		text += "s"
	}
	duration, err := time.ParseDuration(text)
	if err != nil {
		return 0, errors.New("give a time, such as 30s")
	}
	return duration, nil
}
