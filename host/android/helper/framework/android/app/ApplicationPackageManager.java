package android.app;

import android.content.Intent;
import android.content.pm.ActivityInfo;
import android.content.pm.PackageManager;
import android.content.pm.ResolveInfo;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.json.JSONArray;
import org.json.JSONObject;
import standin.Phone;

public class ApplicationPackageManager extends PackageManager {
    @Override
    public List<ResolveInfo> queryIntentActivities(Intent intent, int flags) {
        List<ResolveInfo> matches = new ArrayList<>();
        JSONArray apps = Phone.call("apps").getJSONArray("apps");
        for (int index = 0; index < apps.length(); index++) {
            JSONObject app = apps.getJSONObject(index);
            if (matches(intent, app)) {
                ResolveInfo match = new ResolveInfo();
                match.activityInfo = new ActivityInfo();
                match.activityInfo.packageName = app.getString("package");
                match.activityInfo.name = app.getString("activity");
                match.nonLocalizedLabel = app.getString("label");
                matches.add(match);
            }
        }
        return matches;
    }

    /** An activity has to have every category that the intent names. */
    private static boolean matches(Intent intent, JSONObject app) {
        String category = app.optBoolean("for_tv")
                ? Intent.CATEGORY_LEANBACK_LAUNCHER
                : Intent.CATEGORY_LAUNCHER;
        Set<String> wanted = intent.getCategories();
        return Intent.ACTION_MAIN.equals(intent.getAction())
                && (wanted == null || wanted.equals(Collections.singleton(category)));
    }
}
