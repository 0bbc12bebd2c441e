package scalar

var (
	twoArrays       = kinds{array, array}
	arrayAndElement = kinds{array, AnyElement}
	oneJSON         = kinds{jsonb}
	twoJSONs        = kinds{jsonb, jsonb}
	jsonAndTexts    = kinds{jsonb, TextArray}
)

var arrayFunctions = section{"Arrays", []entry{
	{"||", nil, twoArrays, array, 0, "Concatenation. A NULL array counts as empty."},
	{"||", nil, arrayAndElement, array, 0, "Adds an element, which may be NULL, at the end."},
	{"||", nil, kinds{AnyElement, array}, array, 0, "Adds one at the start."},
	{"array_cat", nil, twoArrays, array, 0, "Concatenation."},
	{"array_append", nil, arrayAndElement, array, 0, "Adds an element at the end."},
	{"array_prepend", nil, kinds{AnyElement, array}, array, 0, "Adds one at the start."},
	{"@>", nil, twoArrays, boolean, infallible, "Whether the first has every element of the second."},
	{"<@", nil, twoArrays, boolean, infallible, "Whether the second has every element of the first."},
	{"&&", nil, twoArrays, boolean, infallible, "Whether they have an element in common."},
	{"cardinality", nil, kinds{array}, int4, infallible, "The number of elements."},
	{"array_length array_upper", nil, kinds{array, int4}, int4, infallible, "The length of dimension 1, or NULL for an empty array."},
	{"array_lower", nil, kinds{array, int4}, int4, infallible, "1, or NULL for an empty array."},
	{"array_position", nil, arrayAndElement, int4, infallible, "Where a value, which may be NULL, first occurs, or NULL."},
	{"array_position", nil, kinds{array, AnyElement, int4}, int4, 0, "The same from a position on."},
	{"array_positions", nil, arrayAndElement, IntArray, 0, "Everywhere it occurs."},
	{"array_subscripts", nil, kinds{array, int4, int4}, IntArray, 0, "The positions in a dimension, counted from the third. Not in PostgreSQL."},
	{"array_remove", nil, arrayAndElement, array, 0, "Removes each occurrence."},
	{"array_replace", nil, kinds{array, AnyElement, AnyElement}, array, 0, "Replaces each occurrence of the second by the third."},
	{"array_to_string", nil, kinds{array, text, optional, text}, text, 0, "Joins with a separator. NULLs are skipped, or shown as the third."},
	{"string_to_array", nil, kinds{text, text, optional, text}, TextArray, 0, "Splits at a delimiter, or into characters if that is NULL. A part equal to the third is NULL."},
}}

var jsonFunctions = section{"JSON", []entry{
	{"->", kinds{text, int4}, kinds{jsonb, kindT}, jsonb, infallible, "A member by key, or an element counted from 0 or back from -1. NULL if there is none."},
	{"->>", kinds{text, int4}, kinds{jsonb, kindT}, text, 0, "The same as text. JSON's null is NULL."},
	{"#>", nil, jsonAndTexts, jsonb, infallible, "The value at a path of keys and positions."},
	{"#>>", nil, jsonAndTexts, text, 0, "The same as text."},
	{"jsonb_extract_path", nil, kinds{jsonb, text}, jsonb, infallible | variadic, "The value at a path. Also `j['a'][0]`."},
	{"jsonb_extract_path_text", nil, kinds{jsonb, text}, text, variadic, "The same as text."},
	{"@>", nil, twoJSONs, boolean, infallible, "Whether the first contains the second."},
	{"<@", nil, twoJSONs, boolean, infallible, "Whether the second contains the first."},
	{"?", nil, kinds{jsonb, text}, boolean, infallible, "Whether the text is a key, or a string in an array, at the top level."},
	{"?|", nil, jsonAndTexts, boolean, infallible, "Whether any of them is."},
	{"?&", nil, jsonAndTexts, boolean, infallible, "Whether all of them are."},
	{"||", nil, twoJSONs, jsonb, 0, "Merges two objects, the second winning, or joins anything else as arrays."},
	{"-", kinds{text, TextArray, int4}, kinds{jsonb, kindT}, jsonb, 0, "Deletes by key, by keys or by position."},
	{"#-", nil, jsonAndTexts, jsonb, 0, "Deletes the value at a path."},
	{"jsonb_set", nil, kinds{jsonb, TextArray, jsonb, optional, boolean}, jsonb, 0, "Replaces the value at a path. A missing last step is added, unless the fourth is false."},
	{"jsonb_strip_nulls", nil, oneJSON, jsonb, 0, "Deletes the members that are null, at every depth."},
	{"jsonb_typeof", nil, oneJSON, text, infallible, "object, array, string, number, boolean or null."},
	{"jsonb_array_length", nil, oneJSON, int4, 0, "The number of elements."},
	{"jsonb_pretty", nil, oneJSON, text, 0, "Indented text."},
	{"to_jsonb", nil, oneValue, jsonb, 0, "The value as JSON. A row becomes an object."},
	{"jsonb_build_array", nil, kinds{optional, AnyValue}, jsonb, variadic, "An array of the values. NULL becomes null."},
	{"jsonb_build_object", nil, kinds{optional, AnyValue}, jsonb, variadic, "An object of alternating keys and values."},
}}

var byteFunctions = section{"Bytes and UUIDs", []entry{
	{"||", nil, kinds{bytea, bytea}, bytea, 0, "Concatenation."},
	{"length octet_length", nil, kinds{bytea}, int4, infallible, "The number of bytes."},
	{"substring substr", nil, kinds{bytea, int4, optional, int4}, bytea, 0, "The bytes from a position, or a number of them."},
	{"btrim ltrim rtrim like not_like", nil, kinds{bytea, bytea}, bytea, refused, "Work on encode(value, 'escape') instead."},
	{"encode", nil, kinds{bytea, text}, text, 0, "Writes as `hex`, `base64` or `escape`."},
	{"decode", nil, twoTexts, bytea, 0, "Reads one of those."},
	{"convert_to", nil, twoTexts, bytea, 0, "The bytes of text. The encoding must be `UTF8`."},
	{"convert_from", nil, kinds{bytea, text}, text, 0, "The text of bytes. The encoding must be `UTF8`."},
	{"md5", nil, kinds{bytea}, text, infallible, "The MD5 hash in hexadecimal."},
	{"sha256", nil, kinds{bytea}, bytea, infallible, "The SHA-256 hash."},
	{"sha512", nil, kinds{bytea}, bytea, infallible, "The SHA-512 hash."},
	{"gen_random_uuid", nil, nil, uuid, infallible | volatile, "A random UUID of version 4."},
}}
