import type { ComponentChildren, VNode } from "preact";
import { useWorld } from "../world";
import { Card, Empty } from "./kit";

/** `offersAny` is for a page that only starts tasks, which a lab can give to any of its phones. */
export function DevicePicker({ offersAny = false }: { offersAny?: boolean }): VNode {
  const { devices, chosen, choose, lab } = useWorld();
  const hasAny = lab && offersAny;
  return (
    <label class="row soft">
      Device
      <select value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
        {hasAny && <option value="any">Any free phone</option>}
        {!(hasAny && chosen === "any") && !devices.some((device) => device.id === chosen) && (
          <option value={chosen}>{chosen || "None chosen"}</option>
        )}
        {devices.map(({ id, model, key }) => (
          <option key={id} value={id}>
            {(key ?? model) && id !== "virtual" ? `${key ?? model} (${id})` : id}
          </option>
        ))}
      </select>
    </label>
  );
}

export function OnDevice({
  children,
  takesAny = false,
}: {
  children: (device: string) => ComponentChildren;
  takesAny?: boolean;
}): VNode {
  const { chosen, choose, lab } = useWorld();
  if (chosen && (chosen !== "any" || takesAny))
    return (
      <div class="stack" key={chosen}>
        {children(chosen)}
      </div>
    );
  if (lab)
    return (
      <Card>
        <Empty title="No device is chosen">
          <p>Choose one of the lab's phones above.</p>
        </Empty>
      </Card>
    );
  return (
    <Card>
      <Empty title="No device is chosen">
        <p>Choose one above, or plug in a phone with USB debugging on.</p>
        <button class="button primary" onClick={() => choose("virtual")}>
          Use the virtual phone
        </button>
      </Empty>
    </Card>
  );
}
