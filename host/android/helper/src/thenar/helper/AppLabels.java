package thenar.helper;

import android.content.Context;
import android.content.Intent;
import android.content.pm.PackageManager;
import android.content.pm.ResolveInfo;
import org.json.JSONArray;
import org.json.JSONException;
import org.json.JSONObject;

/** The names that a launcher would show under the apps' icons. */
final class AppLabels {
    private static final String[] CATEGORIES = {
        Intent.CATEGORY_LAUNCHER, Intent.CATEGORY_LEANBACK_LAUNCHER,
    };

    private AppLabels() {}

    static JSONArray read(Context context) throws JSONException, Refusal {
        PackageManager packages = context == null ? null : context.getPackageManager();
        if (packages == null) {
            throw new Refusal("unavailable", "the phone gives the shell no package manager");
        }
        JSONArray apps = new JSONArray();
        for (String category : CATEGORIES) {
            Intent intent = new Intent(Intent.ACTION_MAIN).addCategory(category);
            for (ResolveInfo entry : packages.queryIntentActivities(intent, 0)) {
                JSONObject app = new JSONObject().put("package", entry.activityInfo.packageName);
                app.put("activity", entry.activityInfo.name);
                apps.put(app.put("label", Node.string(entry.loadLabel(packages))));
            }
        }
        return apps;
    }
}
