// A form's fields, made of a skill's input schema. What has no field of its own is given as JSON.

import type { VNode } from "preact";
import { refusal } from "../api";
import { lines, plain, sentence, words } from "../format";
import type { Json, Schema } from "../records";
import { Field, text } from "./kit";

const choices = (schema: Schema): Json[] | undefined =>
  schema.enum ?? (schema.type === "boolean" ? [true, false] : undefined);

const isNumber = (schema: Schema): boolean => schema.type === "integer" || schema.type === "number";

const isLines = (schema: Schema): boolean =>
  schema.type === "array" && schema.items?.type === "string";

const shown = (value: Json): string =>
  typeof value === "boolean" ? (value ? "Yes" : "No") : plain(value);

function Input({
  name,
  schema,
  required,
}: {
  name: string;
  schema: Schema;
  required: boolean;
}): VNode {
  const fallback = schema.default === undefined ? "" : shown(schema.default);
  const own = { name: `input.${name}`, required };
  const options = choices(schema);
  if (options) {
    return (
      <select {...own}>
        <option value="">
          {fallback ? `Default (${fallback})` : required ? "Choose" : "Not given"}
        </option>
        {options.map((option, place) => (
          <option key={place} value={JSON.stringify(option)}>
            {shown(option)}
          </option>
        ))}
      </select>
    );
  }
  if (isNumber(schema)) {
    const step = schema.type === "integer" ? 1 : "any";
    return (
      <input
        {...own}
        type="number"
        min={schema.minimum}
        max={schema.maximum}
        step={step}
        placeholder={fallback}
      />
    );
  }
  if (schema.type === "string") return <input {...own} placeholder={fallback} />;
  return (
    <textarea
      {...own}
      rows={2}
      placeholder={isLines(schema) ? "One on each line" : fallback || "JSON"}
    />
  );
}

export const SchemaFields = ({ schema }: { schema: Schema }): VNode => (
  <>
    {Object.entries(schema.properties ?? {}).map(([name, one]) => {
      const required = schema.required?.includes(name) ?? false;
      return (
        <Field
          key={name}
          label={sentence(words(name)) + (required ? "" : " (optional)")}
          hint={one.description}
        >
          <Input name={name} schema={one} required={required && one.default === undefined} />
        </Field>
      );
    })}
  </>
);

function valueOf(name: string, schema: Schema, given: string): Json {
  if (schema.type === "string" && !schema.enum) return given;
  if (isLines(schema)) return lines(given);
  if (isNumber(schema) && !schema.enum) return Number(given);
  try {
    return JSON.parse(given) as Json;
  } catch {
    throw refusal({ code: "INVALID_ARGUMENT", message: `${name} is not JSON` });
  }
}

/** An empty field is left out. */
export function inputOf(schema: Schema, fields: FormData): Record<string, Json> {
  const given = Object.entries(schema.properties ?? {}).filter(([name]) =>
    text(fields, `input.${name}`),
  );
  return Object.fromEntries(
    given.map(([name, one]) => [name, valueOf(name, one, text(fields, `input.${name}`))]),
  );
}
