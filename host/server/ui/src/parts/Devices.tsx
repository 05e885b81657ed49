import type { ComponentChildren, VNode } from "preact";
import { useWorld } from "../world";
import { Card, Empty } from "./kit";

export function DevicePicker(): VNode {
  const { devices, chosen, choose } = useWorld();
  return (
    <label class="row soft">
      Device
      <select value={chosen} onChange={(event) => choose(event.currentTarget.value)}>
        {!devices.some((device) => device.id === chosen) && (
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

export function OnDevice({ children }: { children: (device: string) => ComponentChildren }): VNode {
  const { chosen, choose } = useWorld();
  if (chosen)
    return (
      <div class="stack" key={chosen}>
        {children(chosen)}
      </div>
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
