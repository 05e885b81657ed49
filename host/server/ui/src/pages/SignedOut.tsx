import type { VNode } from "preact";

export const SignedOut = (): VNode => (
  <main class="signed-out">
    <div class="card">
      <div class="brand">
        <img src="/ui/icon.svg" alt="" />
        thenar
      </div>
      <h1>
        {location.hash === "#/spent"
          ? "That link has been used or has expired"
          : "You are signed out"}
      </h1>
      <p>To sign in, run this on the machine where thenar runs:</p>
      <pre>thenar open</pre>
      <p class="soft">
        It opens a link that works once, for two minutes. You stay signed in for two hours, or until
        the server restarts.
      </p>
    </div>
  </main>
);
